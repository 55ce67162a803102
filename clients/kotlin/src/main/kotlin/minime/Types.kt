package minime

import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonObject

/**
 * @property config An agent file. Without one, mm looks for its own.
 * @property cwd The project.
 * @property onStderr Gets each line of mm's banner, warnings and trail.
 * @property onPermission Decides on a call, and is cancelled with the turn. If it throws, the call is refused.
 */
public data class Options(
    val config: String? = null,
    val cwd: String = ".",
    val onStderr: (String) -> Unit = {},
    val onPermission: suspend (ToolCall) -> Decision = { Decision.Reject },
)

public enum class Decision { Allow, Reject }

/** @property stopReason `end_turn`, `max_tokens`, `max_turn_requests`, `refusal` or `cancelled`. */
public data class Completion(val text: String, val stopReason: String)

public sealed interface Event {
    public data class Text(val text: String) : Event

    public data class Thought(val text: String) : Event

    public data class Tool(val call: ToolCall) : Event

    public data class End(val completion: Completion) : Event
}

/**
 * A call of the model's, as it stands at one moment.
 *
 * @property kind `read`, `search`, `edit`, `execute` or `other`.
 * @property status `pending`, `in_progress`, `completed` or `failed`.
 * @property input The arguments, as the model gave them.
 * @property text What a person would be shown: the reason for asking, the output so far, or the result.
 */
public data class ToolCall(
    val id: String,
    val name: String,
    val kind: String,
    val title: String,
    val status: String,
    val input: JsonObject,
    val text: String,
    val diffs: List<Diff>,
    val verdict: Verdict?,
)

/** @property oldText Null for a new file. */
@Serializable
public data class Diff(val path: String, val oldText: String? = null, val newText: String)

/**
 * What a change does to the errors in the changed files and in their users.
 *
 * @property unchecked Why the two lists may be incomplete.
 * @property cautions The places where the code compiles, and may mean something else.
 * @property pending A better verdict is coming.
 * @property clean A final `no new errors`, with no doubt.
 * @property tests The last run of the project's tests on the change.
 */
@Serializable
public data class Verdict(
    val summary: String,
    val added: List<Problem>,
    val mended: List<Problem>,
    val unchecked: List<String>,
    val cautions: List<String> = emptyList(),
    val pending: Boolean = false,
    val clean: Boolean = false,
    val tests: Tests? = null,
)

/**
 * One run of the project's tests.
 *
 * @property summary A line such as `tests: 492 passed`.
 * @property failing The names of the tests that failed.
 */
@Serializable
public data class Tests(val summary: String, val command: String, val failing: List<String> = emptyList())

@Serializable
public data class Problem(val path: String, val line: Int, val column: Int, val message: String)

/** If mm has ended, the message holds its last words. */
public class MinimeException(message: String, cause: Throwable? = null) : RuntimeException(message, cause)

package minime

import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.cancel
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.last
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.addJsonObject
import kotlinx.serialization.json.put
import kotlinx.serialization.json.putJsonArray
import kotlinx.serialization.json.putJsonObject
import java.io.File
import java.util.concurrent.atomic.AtomicReference

/** One mm process, with one conversation and one turn at a time. Failures are [MinimeException]s. */
public class Agent private constructor(private val options: Options) : AutoCloseable {
    public val cwd: String = File(options.cwd).absoluteFile.normalize().path
    private val turn = AtomicReference<Turn?>()
    private val mm =
        Connection(listOfNotNull("-acp", cwd, options.config?.let { "--config=$it" }), options.onStderr, ::receive)

    @Volatile private var session = ""

    public suspend fun complete(prompt: String): Completion = (stream(prompt).last() as Event.End).completion

    /** Collecting it runs one turn, whose last event is [Event.End]. To stop collecting cancels the turn. */
    public fun stream(prompt: String): Flow<Event> = flow {
        val current = Turn(CoroutineScope(currentCoroutineContext() + Job()))
        if (!turn.compareAndSet(null, current)) {
            throw MinimeException("a turn is still running; wait for it, or cancel it")
        }
        val stopReason = try {
            val response = mm.request("session/prompt") {
                put("sessionId", session)
                putJsonArray("prompt") {
                    addJsonObject {
                        put("type", "text")
                        put("text", prompt)
                    }
                }
            }
            response.invokeOnCompletion { current.events.close() }
            try {
                for (event in current.events) emit(event)
            } finally {
                if (!response.isCompleted) this@Agent.cancel()
                withContext(NonCancellable) { response.join() }
            }
            response.await().string("stopReason")
        } finally {
            current.scope.cancel()
            turn.set(null)
        }
        emit(Event.End(Completion(current.text.toString(), stopReason)))
    }

    /** Ends the running turn with the text so far and the stop reason `cancelled`. */
    public fun cancel(): Unit = mm.send {
        put("method", "session/cancel")
        putJsonObject("params") { put("sessionId", session) }
    }

    /** Begins a new conversation. */
    public suspend fun reset(): Unit = withContext(NonCancellable) {
        mm.request("session/close") { put("sessionId", session) }.await()
        newSession()
    }

    /** Ends mm and all that it started. */
    override fun close(): Unit = mm.close()

    private suspend fun begin() {
        mm.request("initialize") {
            put("protocolVersion", 1)
            putJsonObject("clientCapabilities") { putJsonObject("session") { putJsonObject("notices") {} } }
        }.await()
        newSession()
    }

    private suspend fun newSession() {
        session = mm.request("session/new") {
            put("cwd", cwd)
            putJsonArray("mcpServers") {}
            putJsonObject("_meta") { putJsonObject("minime") { put("commands", false) } }
        }.await().string("sessionId")
    }

    private fun receive(message: JsonObject) {
        val current = turn.get() ?: return
        when (message.string("method")) {
            "session/update" -> current.hear(message.child("params").child("update"))

            "session/request_permission" -> {
                val call = current.merge(message.child("params").child("toolCall"))
                current.scope.launch { ask(message.getValue("id"), call) }
            }
        }
    }

    private suspend fun ask(id: JsonElement, call: ToolCall) {
        val answer = runCatching { options.onPermission(call) }
        answer.exceptionOrNull()?.takeUnless { it is CancellationException }?.let {
            System.err.println("minime: the permission callback threw, so the call is refused:")
            it.printStackTrace()
        }
        val isAllowed = answer.getOrNull() == Decision.Allow
        mm.send {
            put("id", id)
            putJsonObject("result") {
                putJsonObject("outcome") {
                    put("outcome", "selected")
                    put("optionId", if (isAllowed) "allow_once" else "reject_once")
                }
            }
        }
    }

    public companion object {
        /** Starts `mm -acp`, which is found on the PATH or through `MM_BIN`. */
        public suspend fun start(options: Options = Options()): Agent {
            val agent = Agent(options)
            try {
                return agent.apply { begin() }
            } catch (error: Throwable) {
                withContext(NonCancellable + Dispatchers.IO) { agent.close() }
                throw error
            }
        }
    }
}

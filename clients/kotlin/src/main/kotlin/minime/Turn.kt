package minime

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.channels.Channel
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.decodeFromJsonElement
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject

private val lenient = Json { ignoreUnknownKeys = true }

/** Turns the updates of one turn into events. Permission callbacks run in [scope]. */
internal class Turn(val scope: CoroutineScope) {
    val events = Channel<Event>(Channel.UNLIMITED)
    val text = StringBuilder()
    private val calls = HashMap<String, JsonObject>()

    fun hear(update: JsonObject) {
        val event = when (update.string("sessionUpdate")) {
            "agent_message_chunk" -> Event.Text(update.child("content").string("text").also(text::append))
            "agent_thought_chunk" -> Event.Thought(update.child("content").string("text"))
            "tool_call", "tool_call_update" -> Event.Tool(merge(update))
            else -> return
        }
        events.trySend(event)
    }

    /** An update names only what changed. */
    fun merge(update: JsonObject): ToolCall {
        val id = update.string("toolCallId")
        val known = JsonObject(calls[id].orEmpty() + update).also { calls[id] = it }
        val facts = known["_meta"]?.jsonObject?.child("minime")
        val diffs = known["content"]?.jsonArray.orEmpty().filter { it.jsonObject.string("type") == "diff" }
        return ToolCall(
            id = id,
            name = known.string("name"),
            kind = known.string("kind"),
            title = known.string("title"),
            status = known.string("status"),
            input = known.child("rawInput"),
            text = facts?.string("text").orEmpty(),
            diffs = diffs.map { lenient.decodeFromJsonElement<Diff>(it) },
            verdict = facts?.get("verdict")?.let { lenient.decodeFromJsonElement<Verdict>(it) },
        )
    }
}

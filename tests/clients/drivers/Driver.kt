// The Kotlin client under the orders that tests/support/clients.py describes.
package driver

import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.flow.first
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import minime.Agent
import minime.Completion
import minime.Decision
import minime.Event
import minime.MinimeException
import minime.Options
import minime.ToolCall
import java.util.concurrent.CopyOnWriteArrayList

private lateinit var agent: Agent
private lateinit var answer: String
private val asked = CopyOnWriteArrayList<Map<String, Any?>>()
private val stderr = CopyOnWriteArrayList<String>()

private fun JsonObject.text(key: String) = getValue(key).jsonPrimitive.content

private fun json(value: Any?): JsonElement = when (value) {
    is Map<*, *> -> JsonObject(value.entries.associate { "${it.key}" to json(it.value) })
    is List<*> -> JsonArray(value.map(::json))
    else -> JsonPrimitive(value as String?)
}

private suspend fun decide(call: ToolCall): Decision {
    asked += mapOf(
        "kind" to call.kind,
        "diffs" to call.diffs.map { listOf(it.path, it.oldText, it.newText) },
        "errors" to call.verdict?.added.orEmpty().map { "${it.path}:${it.line}" },
    )
    return when (answer) {
        "allow" -> Decision.Allow
        "throw" -> error("no idea")
        "cancel" -> agent.cancel().let { awaitCancellation() }
        else -> Decision.Reject
    }
}

private suspend fun turn(prompt: String, how: String): Map<String, Any?> {
    asked.clear()
    val events = mutableListOf<String>()
    var completion: Completion? = null
    var second: String? = null
    when (how) {
        "complete" -> completion = agent.complete(prompt)

        "abandon" -> events += "text:" + (agent.stream(prompt).first() as Event.Text).text

        else -> agent.stream(prompt).collect { event ->
            when (event) {
                is Event.End -> completion = event.completion
                is Event.Tool -> events += "tool:${event.call.name} ${event.call.status}"
                is Event.Thought -> events += "thought:${event.text}"
                is Event.Text -> {
                    events += "text:${event.text}"
                    if (how == "overlap") second = runCatching { agent.complete("Second") }.exceptionOrNull()?.message
                    if (how != "stream") agent.cancel()
                }
            }
        }
    }
    val ending = mapOf("text" to completion?.text, "stopReason" to completion?.stopReason)
    return mapOf("asked" to asked, "events" to events, "second" to second) + ending
}

private suspend fun carryOut(order: JsonObject): Map<String, Any?> {
    fun options() = Options(config = order.text("config"), cwd = order.text("cwd"), onStderr = { stderr += it })
    when (order.text("do")) {
        "start" -> {
            stderr.clear()
            agent = Agent.start(if (order.text("asks") == "true") options().copy(onPermission = ::decide) else options())
        }

        "turn" -> {
            answer = order.text("answer")
            return turn(order.text("prompt"), order.text("how"))
        }

        "reset" -> agent.reset()

        "close" -> return agent.close().let { mapOf("stderr" to stderr) }

        "crowd" -> return coroutineScope {
            val allowing = options().copy(onPermission = { Decision.Allow })
            val texts = order.getValue("prompts").jsonArray.map { prompt ->
                async { Agent.start(allowing).use { it.complete(prompt.jsonPrimitive.content).text } }
            }
            mapOf("texts" to texts.awaitAll())
        }
    }
    return emptyMap()
}

suspend fun main() {
    for (line in generateSequence(::readlnOrNull)) {
        val report = try {
            carryOut(Json.parseToJsonElement(line).jsonObject)
        } catch (error: MinimeException) {
            mapOf("error" to error.message)
        }
        System.out.apply { write("${json(report)}\n".toByteArray()) }.flush()
    }
}

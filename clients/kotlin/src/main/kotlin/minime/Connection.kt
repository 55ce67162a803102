package minime

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Deferred
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonObjectBuilder
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import kotlinx.serialization.json.put
import kotlinx.serialization.json.putJsonObject
import java.io.IOException
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicLong
import kotlin.concurrent.thread

private const val LAST_WORDS_KEPT = 20
private const val CLOSE_PATIENCE_SECONDS = 5L

internal fun JsonObject.string(key: String): String = getValue(key).jsonPrimitive.content

internal fun JsonObject.child(key: String): JsonObject = getValue(key).jsonObject

/** A running mm, spoken to in JSON-RPC. [receive] gets its requests and notifications in order. */
internal class Connection(
    arguments: List<String>,
    private val onStderr: (String) -> Unit,
    private val receive: (JsonObject) -> Unit,
) : AutoCloseable {
    private val process = try {
        ProcessBuilder(listOf(System.getenv("MM_BIN").orEmpty().ifEmpty { "mm" }) + arguments).start()
    } catch (error: IOException) {
        throw MinimeException("cannot start mm (${error.message}): put it on the PATH, or set MM_BIN", error)
    }
    private val lastId = AtomicLong()
    private val waiting = ConcurrentHashMap<String, CompletableDeferred<JsonObject>>()
    private val lastWords = ArrayDeque<String>()

    @Volatile private var failure: String? = null

    // Threads of their own: with many agents, blocked reads would use up a dispatcher.
    private val stderr = thread(isDaemon = true, name = "mm stderr") {
        process.errorReader(Charsets.UTF_8).forEachLine { line ->
            if (lastWords.size == LAST_WORDS_KEPT) lastWords.removeFirst()
            lastWords += line
            runCatching { onStderr(line) }
        }
    }

    init {
        thread(isDaemon = true, name = "mm stdout") {
            val broken = runCatching { process.inputReader(Charsets.UTF_8).forEachLine(::dispatch) }.exceptionOrNull()
            if (broken != null) process.destroyForcibly()
            stderr.join()
            val why = (listOf("mm ended (exit status ${process.waitFor()})") + lastWords).joinToString("\n")
            failure = failure ?: why
            waiting.values.forEach { it.completeExceptionally(MinimeException(why, broken)) }
        }
    }

    fun request(method: String, params: JsonObjectBuilder.() -> Unit): Deferred<JsonObject> {
        val id = lastId.incrementAndGet()
        val response = CompletableDeferred<JsonObject>().also { waiting["$id"] = it }
        failure?.let { throw MinimeException(it) }
        send {
            put("id", id)
            put("method", method)
            putJsonObject("params", params)
        }
        return response
    }

    @Synchronized
    fun send(fields: JsonObjectBuilder.() -> Unit) {
        val message = buildJsonObject {
            put("jsonrpc", "2.0")
            fields()
        }
        try {
            process.outputStream.apply { write("$message\n".toByteArray()) }.flush()
        } catch (_: IOException) {
            // A broken pipe is reported as the end of the process.
        }
    }

    override fun close() {
        failure = "this agent is closed"
        runCatching { process.outputStream.close() }
        if (!process.waitFor(CLOSE_PATIENCE_SECONDS, TimeUnit.SECONDS)) process.destroyForcibly().waitFor()
    }

    private fun dispatch(line: String) {
        // A script that wraps mm may print a line of its own.
        val message = runCatching { Json.parseToJsonElement(line).jsonObject }.getOrNull() ?: return
        if ("method" in message) return receive(message)
        val response = waiting.remove(message["id"].toString()) ?: return
        if ("error" in message) {
            response.completeExceptionally(MinimeException(message.child("error").string("message")))
        } else {
            response.complete(message.child("result"))
        }
    }
}

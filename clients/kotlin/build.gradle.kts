import org.jetbrains.kotlin.gradle.dsl.JvmTarget

plugins {
    kotlin("jvm") version "2.3.20"
    kotlin("plugin.serialization") version "2.3.20"
    `java-library`
}

group = "minime"
version = "0.1.0"

repositories { mavenCentral() }

val ktlint by configurations.creating

dependencies {
    api("org.jetbrains.kotlinx:kotlinx-coroutines-core:1.10.2")
    api("org.jetbrains.kotlinx:kotlinx-serialization-json:1.9.0")
    ktlint("com.pinterest.ktlint:ktlint-cli:1.8.0:all") { isTransitive = false }
}

kotlin {
    explicitApi()
    compilerOptions.jvmTarget = JvmTarget.JVM_21
}

tasks.compileJava { options.release = 21 }

val lint by tasks.registering(JavaExec::class) {
    description = "Checks the code style with ktlint."
    classpath = ktlint
    mainClass = "com.pinterest.ktlint.Main"
    args("src/**/*.kt", "*.kts")
}

tasks.check { dependsOn(lint) }

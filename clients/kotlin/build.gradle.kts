import org.jetbrains.kotlin.gradle.dsl.JvmTarget

plugins {
    kotlin("jvm") version "2.5.0"
    kotlin("plugin.serialization") version "2.5.0"
    `java-library`
}

group = "minime"
version = "0.1.0"

repositories { mavenCentral() }

val ktlint by configurations.creating

dependencies {
    api("org.jetbrains.kotlinx:kotlinx-coroutines-core:1.11.0")
    api("org.jetbrains.kotlinx:kotlinx-serialization-json:1.13.0")
    ktlint("com.pinterest.ktlint:ktlint-cli:1.8.0:all") { isTransitive = false }
}

kotlin {
    explicitApi()
    compilerOptions.jvmTarget = JvmTarget.JVM_25
}

tasks.compileJava { options.release = 25 }

val lint by tasks.registering(JavaExec::class) {
    description = "Checks the code style with ktlint."
    classpath = ktlint
    mainClass = "com.pinterest.ktlint.Main"
    args("src/**/*.kt", "*.kts")
}

tasks.check { dependsOn(lint) }

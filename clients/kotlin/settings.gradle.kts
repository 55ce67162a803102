pluginManagement {
    repositories { mavenCentral() }
}

rootProject.name = "minime"

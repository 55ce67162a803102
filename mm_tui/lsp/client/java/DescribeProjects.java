import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.io.UnsupportedEncodingException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.inject.Inject;
import javax.inject.Named;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.PluginExecution;
import org.apache.maven.project.DefaultDependencyResolutionRequest;
import org.apache.maven.project.DependencyResolutionException;
import org.apache.maven.project.DependencyResolutionRequest;
import org.apache.maven.project.DependencyResolutionResult;
import org.apache.maven.project.MavenProject;
import org.apache.maven.project.ProjectDependenciesResolver;
import org.codehaus.plexus.util.xml.Xpp3Dom;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.graph.DependencyNode;

/**
 * A Maven extension that prints each module's source sets, in the form that builds.py reads, and ends Maven before any
 * goal runs. It is written in Java 8, since it runs on whichever Java the project builds with.
 */
@Named("mm")
public class DescribeProjects extends AbstractMavenLifecycleParticipant {
  private final PrintStream out = new PrintStream(new FileOutputStream(FileDescriptor.out));
  private final Map<String, MavenProject> modules = new HashMap<>();
  @Inject private ProjectDependenciesResolver resolver;

  @Override
  public void afterProjectsRead(MavenSession session) {
    for (MavenProject project : session.getProjects()) {
      modules.put(project.getGroupId() + ":" + project.getArtifactId() + ":" + project.getVersion(), project);
    }
    for (MavenProject project : session.getProjects()) {
      if (!project.getPackaging().equals("pom")) {
        DependencyResolutionResult dependencies = resolve(project, session);
        describe(project, dependencies, false);
        describe(project, dependencies, true);
      }
    }
    say("end", "");
    System.exit(0);
  }

  private DependencyResolutionResult resolve(MavenProject project, MavenSession session) {
    DependencyResolutionRequest request =
        new DefaultDependencyResolutionRequest(project, session.getRepositorySession());
    request.setResolutionFilter((node, parents) -> node.getDependency() == null || moduleOf(node) == null);
    try {
      return resolver.resolve(request);
    } catch (DependencyResolutionException failure) {
      return failure.getResult();
    }
  }

  private MavenProject moduleOf(DependencyNode node) {
    Artifact artifact = node.getArtifact();
    return modules.get(artifact.getGroupId() + ":" + artifact.getArtifactId() + ":" + artifact.getBaseVersion());
  }

  private void describe(MavenProject project, DependencyResolutionResult dependencies, boolean isTest) {
    say("set", project.getArtifactId() + (isTest ? ".test" : ".main"));
    say("output", outputOf(project, isTest));
    for (String folder : sourcesOf(project, isTest)) {
      say("source", project.getBasedir().toPath().resolve(folder));
    }
    String goal = isTest ? "testCompile" : "compile";
    for (String name : new String[] {"source", isTest ? "testSource" : "", "release", isTest ? "testRelease" : ""}) {
      say(name.toLowerCase().endsWith("source") ? "level" : "release", setting(project, goal, name, "maven.compiler." + name));
    }
    say("encoding", setting(project, goal, "encoding", "project.build.sourceEncoding"));
    for (Xpp3Dom configuration : configurations(project, "maven-compiler-plugin", goal)) {
      for (String pattern : listed(configuration, isTest ? "testExcludes" : "excludes")) {
        say("exclude", pattern);
      }
      if (configuration.toString().contains("--enable-preview")) {
        say("preview", true);
      }
    }
    if (isTest) {
      say("library", outputOf(project, false));
    }
    if (dependencies.getDependencyGraph() != null) {
      sayLibraries(dependencies.getDependencyGraph(), isTest);
    }
    for (Exception error : dependencies.getCollectionErrors()) {
      say("missing", error.getMessage());
    }
  }

  private void sayLibraries(DependencyNode parent, boolean isTest) {
    for (DependencyNode node : parent.getChildren()) {
      String scope = node.getDependency().getScope();
      Artifact artifact = node.getArtifact();
      boolean isVisible = isTest || !(scope.equals("test") || scope.equals("runtime"));
      if (isVisible && artifact.getExtension().equals("jar")) {
        if (moduleOf(node) != null) {
          say("library", outputOf(moduleOf(node), artifact.getClassifier().equals("tests")));
        } else if (artifact.getFile() != null) {
          say("library", artifact.getFile());
        } else {
          say("missing", artifact);
        }
      }
      sayLibraries(node, isTest);
    }
  }

  private static String outputOf(MavenProject project, boolean isTest) {
    return isTest ? project.getBuild().getTestOutputDirectory() : project.getBuild().getOutputDirectory();
  }

  /** Plugins add their folders only while they run, so those are taken from the last build and from the pom. */
  private static List<String> sourcesOf(MavenProject project, boolean isTest) {
    List<String> folders =
        new ArrayList<>(isTest ? project.getTestCompileSourceRoots() : project.getCompileSourceRoots());
    String goal = isTest ? "add-test-source" : "add-source";
    for (Xpp3Dom configuration : configurations(project, "build-helper-maven-plugin", goal)) {
      folders.addAll(listed(configuration, "sources"));
    }
    String generated = isTest ? "generated-test-sources" : "generated-sources";
    folders.add(new File(project.getBuild().getDirectory(), generated).getPath());
    return folders;
  }

  private static String setting(MavenProject project, String goal, String name, String property) {
    for (Xpp3Dom configuration : configurations(project, "maven-compiler-plugin", goal)) {
      if (configuration.getChild(name) != null) {
        return configuration.getChild(name).getValue();
      }
    }
    return project.getProperties().getProperty(property);
  }

  /** Of the compiler's executions only the default one counts: others build variants for newer versions of Java. */
  private static List<Xpp3Dom> configurations(MavenProject project, String pluginName, String goal) {
    List<Xpp3Dom> found = new ArrayList<>();
    for (Plugin plugin : project.getBuildPlugins()) {
      for (PluginExecution execution : plugin.getExecutions()) {
        boolean counts = goal.startsWith("add-") || execution.getId().startsWith("default-");
        boolean fits = plugin.getArtifactId().equals(pluginName) && execution.getGoals().contains(goal);
        if (counts && fits && execution.getConfiguration() != null) {
          found.add((Xpp3Dom) execution.getConfiguration());
        }
      }
    }
    return found;
  }

  private static List<String> listed(Xpp3Dom configuration, String name) {
    List<String> values = new ArrayList<>();
    if (configuration.getChild(name) != null) {
      for (Xpp3Dom child : configuration.getChild(name).getChildren()) {
        if (child.getValue() != null) {
          values.add(child.getValue());
        }
      }
    }
    return values;
  }

  private void say(String key, Object value) {
    try {
      if (value != null) {
        out.print("\nmm:" + key + "=" + URLEncoder.encode(value.toString(), "UTF-8") + "\n");
        out.flush();
      }
    } catch (UnsupportedEncodingException impossible) {
      throw new AssertionError(impossible);
    }
  }
}

package io.github.flink.gcp.connector.bundle;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The entries of the finished jar. */
class BundleContentITCase {
    static final String VERSION = System.getProperty("bundle.version");

    private static final String RELOCATED = "io/github/flink/gcp/shaded/";
    private static final int JAVA_17 = 61;

    @AutoClose private final JarFile bundle = new JarFile(BundleITCase.BUNDLE.toFile());

    BundleContentITCase() throws IOException {}

    @Test
    void isSmallRelocatedAndTargetsJava17() throws IOException {
        assertThat(Files.size(BundleITCase.BUNDLE)).isLessThan(25_000_000);
        for (String name : listClasses(bundle)) {
            assertThat(name)
                    .startsWith("io/github/flink/gcp/")
                    .doesNotContain("/gax/", "conscrypt/");
            assertThat((int) bundle.getInputStream(bundle.getEntry(name)).readNBytes(8)[7])
                    .as(name)
                    .isLessThanOrEqualTo(JAVA_17);
        }
    }

    @Test
    void hasItsOwnManifestAndLicense() throws IOException {
        assertThat(bundle.getManifest().getMainAttributes())
                .containsEntry(Attributes.Name.IMPLEMENTATION_VERSION, VERSION);
        assertThat(readText("META-INF/LICENSE")).isEqualTo(Files.readString(Path.of("../LICENSE")));
        assertThat(readText("META-INF/license/LICENSE.bsd-3-clause.txt"))
                .contains("Protocol Buffers");
    }

    @Test
    void listsInNoticeExactlyTheLibrariesWhoseClassesItContains() throws IOException {
        List<String> contained =
                listClasses(bundle).stream()
                        .filter(name -> name.startsWith(RELOCATED))
                        .map(name -> name.substring(RELOCATED.length()))
                        .toList();
        Set<String> unattributed = new HashSet<>(contained);
        for (String library : listNoticeLibraries()) {
            // Netty is inside grpc-netty-shaded, and has no jar.
            if (!library.startsWith("io.netty:")) {
                try (JarFile jar = new JarFile(findJar(library))) {
                    assertThat(unattributed.removeAll(Set.copyOf(listClasses(jar))))
                            .as("The bundle has a class of %s", library)
                            .isTrue();
                }
            }
        }
        assertThat(contained).isNotEmpty();
        assertThat(unattributed).isEmpty();
    }

    @Test
    void hasPomPropertiesForEachLibraryInNotice() throws IOException {
        List<String> described = new ArrayList<>();
        for (JarEntry entry : bundle.stream().toList()) {
            if (entry.getName().endsWith("/pom.properties")
                    && !entry.getName().contains("/io.github.flink.gcp/")) {
                Properties pom = new Properties();
                pom.load(bundle.getInputStream(entry));
                described.add(
                        "%s:%s:%s"
                                .formatted(
                                        pom.get("groupId"),
                                        pom.get("artifactId"),
                                        pom.get("version")));
            }
        }
        assertThat(described)
                .containsExactlyInAnyOrderElementsOf(listNoticeLibraries())
                .extracting(library -> library.substring(0, library.lastIndexOf(':')))
                .contains(
                        "io.grpc:grpc-core",
                        "io.netty:netty-common",
                        "com.google.protobuf:protobuf-java",
                        "com.google.guava:guava");
    }

    /** Returns {@code group:artifact:version} of each library. */
    private List<String> listNoticeLibraries() throws IOException {
        return Pattern.compile("(?m)^- (\\S+:\\S+:\\S+) \\(")
                .matcher(readText("META-INF/NOTICE"))
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static File findJar(String library) {
        String fileName = library.substring(library.indexOf(':') + 1).replace(':', '-') + ".jar";
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(File::new)
                .filter(file -> file.getName().equals(fileName))
                .findFirst()
                .orElseThrow(() -> new AssertionError("The class path has no " + fileName));
    }

    private static List<String> listClasses(JarFile jar) {
        return jar.stream().map(JarEntry::getName).filter(name -> name.endsWith(".class")).toList();
    }

    private String readText(String name) throws IOException {
        return new String(bundle.getInputStream(bundle.getEntry(name)).readAllBytes(), UTF_8);
    }
}

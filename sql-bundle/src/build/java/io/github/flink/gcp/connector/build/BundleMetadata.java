package io.github.flink.gcp.connector.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Writes the bundle's NOTICE, and a {@code pom.properties} for each library in it. Vulnerability
 * scanners identify relocated code by that file, and the jars of gRPC and protobuf have none.
 */
final class BundleMetadata {

    private record Library(String groupId, String artifactId, String version, String license) {
        static Library parse(String line) {
            String[] fields = line.split(":", 4);
            return new Library(fields[0], fields[1], fields[2], fields[3]);
        }

        String getJarName() {
            return artifactId + "-" + version + ".jar";
        }

        String formatNoticeLine() {
            return "- %s:%s:%s (%s)".formatted(groupId, artifactId, version, license);
        }
    }

    private BundleMetadata() {}

    /** Takes the output of dependencies.ftl, the runtime class path and the META-INF directory. */
    static void main(String[] arguments) throws IOException {
        List<Path> classPath =
                Stream.of(arguments[1].split(File.pathSeparator)).map(Path::of).toList();
        List<Library> libraries = new ArrayList<>();
        Set<String> notices = new LinkedHashSet<>();
        for (String line : Files.readAllLines(Path.of(arguments[0]))) {
            Library library = Library.parse(line);
            libraries.add(library);
            try (ZipFile jar = new ZipFile(findJar(library, classPath).toFile())) {
                for (ZipEntry entry : Collections.list(jar.entries())) {
                    if (entry.getName().startsWith("META-INF/NOTICE")) {
                        notices.add(readText(jar, entry).strip());
                    } else if (entry.getName().endsWith("io.netty.versions.properties")) {
                        libraries.addAll(parseNettyVersions(readText(jar, entry)));
                    }
                }
            }
        }
        Path outputDirectory = Path.of(arguments[2]);
        deletePomProperties(outputDirectory);
        for (Library library : libraries) {
            writePomProperties(library, outputDirectory);
        }
        Files.writeString(
                outputDirectory.resolve("NOTICE"),
                formatNotice(
                        libraries.stream()
                                .map(Library::formatNoticeLine)
                                .sorted(Comparator.naturalOrder())
                                .collect(Collectors.joining("\n")),
                        String.join("\n\n", notices)));
    }

    private static String formatNotice(String libraryList, String notices) {
        return """
        Flink connectors for Google Cloud: SQL bundle

        This jar contains the following libraries, relocated to io.github.flink.gcp.shaded.
        META-INF/LICENSE is the Apache License 2.0, and META-INF/license has the other licenses.

        %s

        grpc-netty-shaded contains Netty, with its fork of Tomcat Native and with BoringSSL.
        guava and httpclient contain the Public Suffix List (https://publicsuffix.org), under the
        Mozilla Public License 2.0 (https://mozilla.org/MPL/2.0/).

        The notices of these libraries follow.

        %s
        """
                .formatted(libraryList, notices);
    }

    private static Path findJar(Library library, List<Path> classPath) throws IOException {
        return classPath.stream()
                .filter(path -> path.endsWith(library.getJarName()))
                .findFirst()
                .orElseThrow(() -> new IOException("The class path has no jar of " + library));
    }

    private static String readText(ZipFile jar, ZipEntry entry) throws IOException {
        return new String(jar.getInputStream(entry).readAllBytes(), UTF_8);
    }

    /** gRPC embeds Netty, so no pom declares its version. */
    private static List<Library> parseNettyVersions(String text) throws IOException {
        Properties versions = new Properties();
        versions.load(new StringReader(text));
        return versions.stringPropertyNames().stream()
                .filter(key -> key.endsWith(".version"))
                .map(key ->
                        new Library(
                                "io.netty",
                                key.replace(".version", ""),
                                versions.getProperty(key),
                                "Apache-2.0"))
                .toList();
    }

    /** An earlier build may have written the file for a library that is no longer a dependency. */
    private static void deletePomProperties(Path outputDirectory) throws IOException {
        try (Stream<Path> paths =
                Files.walk(Files.createDirectories(outputDirectory.resolve("maven")))) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }

    private static void writePomProperties(Library library, Path outputDirectory)
            throws IOException {
        Path directory = outputDirectory.resolve("maven", library.groupId(), library.artifactId());
        Files.writeString(
                Files.createDirectories(directory).resolve("pom.properties"),
                """
                artifactId=%s
                groupId=%s
                version=%s
                """
                        .formatted(library.artifactId(), library.groupId(), library.version()));
    }
}

package io.github.flink.gcp.connector.base.options;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/** The form of one kind of resource name, such as {@code projects/{project}/topics/{topic}}. */
@Internal
public final class ResourcePath {
    private static final Pattern PROJECT = Pattern.compile("[A-Za-z0-9][A-Za-z0-9.:_-]{0,254}");
    private static final Pattern SERVICE_PREFIX = Pattern.compile("^(//[a-z.]+)?/");

    private final List<String> collections;

    /** Takes the collections below the project: "locations", "queues". */
    public ResourcePath(String... collections) {
        this.collections = ImmutableList.<String>builder().add("projects").add(collections).build();
    }

    /** Returns the clean form of a project id, which may be given as {@code projects/ID}. */
    public static String project(String value) {
        String id = value.strip().replaceFirst("^projects/", "");
        return checkId("project", id, PROJECT, "letters, digits and . : _ -");
    }

    /** Returns {@code id} if it has the form that {@code rule} describes, or throws. */
    public static String checkId(String kind, String id, Pattern form, String rule) {
        if (!form.matcher(id).matches()) {
            throw new BadRecordException(
                    String.format(
                            "'%s' is not a valid %s id: it must have %s",
                            Ascii.truncate(id, 300, "...").replaceAll("\\p{Cntrl}", "?"),
                            kind,
                            rule));
        }
        return id;
    }

    public static boolean isFullName(String value) {
        return value.indexOf('/') >= 0;
    }

    String format(List<String> ids) {
        StringJoiner name = new StringJoiner("/");
        for (int i = 0; i < ids.size(); i++) {
            name.add(collections.get(i)).add(ids.get(i));
        }
        return name.toString();
    }

    /** Returns the ids in a full name, the project first. */
    public List<String> parse(String name) {
        List<String> parts =
                Splitter.on('/').splitToList(SERVICE_PREFIX.matcher(name.strip()).replaceFirst(""));
        List<String> ids = new ArrayList<>();
        for (int i = 0; i < collections.size() && parts.size() == 2 * collections.size(); i++) {
            if (parts.get(2 * i).equalsIgnoreCase(collections.get(i))) {
                ids.add(parts.get(2 * i + 1));
            }
        }
        if (ids.size() != collections.size()) {
            throw new BadRecordException(
                    String.format(
                            "'%s' does not have the form %s/ID",
                            Ascii.truncate(name, 300, "...").replaceAll("\\p{Cntrl}", "?"),
                            String.join("/ID/", collections)));
        }
        return ids;
    }
}

package io.github.flink.gcp.connector.testing;

import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Property;

/** Collects the warnings that are logged while it is open. */
public final class CapturedLog extends AbstractAppender implements AutoCloseable {
    private final List<String> lines = new CopyOnWriteArrayList<>();

    @SuppressWarnings("NullAway") // No filter and no layout.
    public CapturedLog() {
        super("captured-" + UUID.randomUUID(), null, null, true, Property.EMPTY_ARRAY);
        start();
        root().addAppender(this);
    }

    private static org.apache.logging.log4j.core.Logger root() {
        return (org.apache.logging.log4j.core.Logger) LogManager.getRootLogger();
    }

    @Override
    public void append(LogEvent event) {
        lines.add(
                event.getMessage().getFormattedMessage() + Objects.toString(event.getThrown(), ""));
    }

    /** Returns the lines that contain the text. */
    public List<String> with(String text) {
        return lines.stream().filter(line -> line.contains(text)).toList();
    }

    @Override
    public void close() {
        root().removeAppender(this);
    }
}

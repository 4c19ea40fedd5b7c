package io.github.flink.gcp.connector.perf.job;

import com.google.api.gax.core.CredentialsProvider;
import com.google.api.gax.core.ExecutorProvider;
import com.google.api.gax.core.FixedCredentialsProvider;
import com.google.api.gax.core.InstantiatingExecutorProvider;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.ChannelPoolSettings;
import com.google.api.gax.grpc.InstantiatingGrpcChannelProvider;
import com.google.api.gax.rpc.ServerStreamingCallable;
import com.google.auth.oauth2.ServiceAccountCredentials;
import com.google.common.base.Splitter;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;

/** How Google's client library is tuned: {@code name=value} pairs, separated by commas. */
record ClientSettings(String endpoint, String pairs) implements Serializable {
    int get(String name) {
        return get(name, 1);
    }

    private int get(String name, int fallback) {
        String value = Splitter.on(',').withKeyValueSeparator('=').split(pairs).get(name);
        return value == null ? fallback : Integer.parseInt(value);
    }

    InstantiatingGrpcChannelProvider channels() {
        return InstantiatingGrpcChannelProvider.newBuilder()
                .setEndpoint(endpoint)
                .setAttemptDirectPath(false)
                .setChannelConfigurator(channel -> {
                    if (System.getProperty(Job.KEY_FILE) == null) {
                        channel.usePlaintext();
                    }
                    return get("direct", 0) == 1 ? channel.directExecutor() : channel;
                })
                .setMaxInboundMessageSize(20 << 20)
                .setChannelPoolSettings(ChannelPoolSettings.staticallySized(get("channels")))
                .build();
    }

    /** A generated key signs its own tokens, as ours does. */
    CredentialsProvider credentials() throws IOException {
        String file = System.getProperty(Job.KEY_FILE);
        if (file == null) {
            return NoCredentialsProvider.create();
        }
        try (InputStream key = Files.newInputStream(Path.of(file))) {
            return FixedCredentialsProvider.create(
                    ServiceAccountCredentials.fromStream(key).toBuilder()
                            .setScopes(List.of("any"))
                            .setUseJwtAccessWithScope(true)
                            .build());
        }
    }

    /**
     * Reads a stream through the library's iterator, or with {@code ahead} through an observer that
     * asks for so many at once.
     */
    <Q, R> Iterator<R> read(ServerStreamingCallable<Q, R> call, Q request) {
        return get("ahead", 0) == 0
                ? call.call(request).iterator()
                : new ReadAhead<>(call, request, get("ahead"));
    }

    ExecutorProvider threads() {
        return InstantiatingExecutorProvider.newBuilder()
                .setExecutorThreadCount(get("threads"))
                .build();
    }
}

package io.github.flink.gcp.connector.perf.job;

import static java.util.Objects.requireNonNull;

import com.google.api.gax.rpc.ResponseObserver;
import com.google.api.gax.rpc.ServerStreamingCallable;
import com.google.api.gax.rpc.StreamController;
import com.google.common.collect.AbstractIterator;
import com.google.common.util.concurrent.Uninterruptibles;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/**
 * An endless stream of the client library, asked for many responses at a time. Its own iterator
 * asks for each one.
 */
final class ReadAhead<R> extends AbstractIterator<R> implements ResponseObserver<R> {
    private final BlockingQueue<List<R>> blocks = new LinkedBlockingQueue<>();
    private final int size;
    private List<R> filling = new ArrayList<>();
    private Iterator<R> reading = Collections.emptyIterator();
    private volatile @Nullable StreamController stream;

    <Q> ReadAhead(ServerStreamingCallable<Q, R> call, Q request, int size) {
        this.size = size;
        call.call(request, this);
    }

    @Override
    public void onStart(StreamController controller) {
        stream = controller;
        controller.disableAutoInboundFlowControl();
        controller.request(4 * size);
    }

    @Override
    public void onResponse(R response) {
        filling.add(response);
        if (filling.size() == size) {
            blocks.add(filling);
            filling = new ArrayList<>(size);
        }
    }

    @Override
    protected R computeNext() {
        if (!reading.hasNext()) {
            reading = Uninterruptibles.takeUninterruptibly(blocks).iterator();
            requireNonNull(stream).request(size);
        }
        return reading.next();
    }

    /** An empty block fails the job, which voids the run. */
    @Override
    public void onError(Throwable error) {
        blocks.add(List.of());
    }

    @Override
    public void onComplete() {
        blocks.add(List.of());
    }
}

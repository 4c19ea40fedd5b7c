package io.github.flink.gcp.connector.bundle;

import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.net.HostAndPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Passes connections on to a loopback port, and can reset or silence those that are open. With a
 * TLS server socket it puts TLS before a plain server.
 */
final class LoopbackProxy implements AutoCloseable {
    private final ServerSocket server;
    private final int target;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final Set<Socket> silent = ConcurrentHashMap.newKeySet();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    LoopbackProxy(javax.net.ServerSocketFactory listener, String target) throws IOException {
        this.server = listener.createServerSocket(0, 100, InetAddress.getLoopbackAddress());
        this.target = HostAndPort.fromString(target).getPort();
        threads.execute(this::accept);
    }

    String endpoint() {
        return "127.0.0.1:" + server.getLocalPort();
    }

    private void accept() {
        while (!server.isClosed()) {
            Socket service = new Socket();
            try {
                Socket client = server.accept();
                sockets.addAll(List.of(client, service));
                try {
                    service.connect(
                            new InetSocketAddress(InetAddress.getLoopbackAddress(), target));
                    threads.execute(() -> pump(client, service));
                    threads.execute(() -> pump(service, client));
                } catch (IOException down) {
                    drop(client);
                    drop(service);
                }
            } catch (IOException closed) {
                return;
            }
        }
    }

    private void pump(Socket from, Socket to) {
        byte[] buffer = new byte[16 << 10];
        try {
            to.setTcpNoDelay(true);
            for (int count = from.getInputStream().read(buffer);
                    count >= 0;
                    count = from.getInputStream().read(buffer)) {
                if (!silent.contains(from)) {
                    to.getOutputStream().write(buffer, 0, count);
                }
            }
        } catch (IOException ended) {
            // Either side may go at any time.
        }
        if (!silent.contains(from)) {
            drop(to);
        }
        drop(from);
    }

    private void drop(Socket socket) {
        sockets.remove(socket);
        org.apache.flink.util.IOUtils.closeQuietly(socket);
    }

    /** From now on the open connections swallow all bytes, and never end. New ones work. */
    void silence() {
        silent.addAll(sockets);
    }

    void reset() {
        for (Socket socket : sockets) {
            var unusedIfClosed = catchThrowable(() -> socket.setSoLinger(true, 0));
            drop(socket);
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
        reset();
        threads.shutdownNow();
    }
}

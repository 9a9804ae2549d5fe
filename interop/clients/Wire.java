import java.io.*;
import java.net.Socket;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.requests.*;

/** One connection that sends exactly the requests it is given. */
final class Wire implements Closeable {
    private final Socket socket = new Socket("127.0.0.1", Lab.PORT);

    Wire() throws IOException {}

    <T> T ask(ApiMessage request, int version, Class<T> type) throws IOException {
        var header = new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "probe", 1);
        var bytes = RequestUtils.serialize(header.data(), header.headerVersion(), request, (short) version);
        var framed = ByteBuffer.allocate(4 + bytes.remaining()).putInt(bytes.remaining()).put(bytes);
        socket.getOutputStream().write(framed.array());
        var in = new DataInputStream(socket.getInputStream());
        return type.cast(AbstractResponse.parseResponse(ByteBuffer.wrap(in.readNBytes(in.readInt())), header).data());
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}

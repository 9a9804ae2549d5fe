import java.io.*;
import java.nio.file.*;
import java.util.*;
import org.apache.kafka.server.log.remote.storage.*;

/** Tiered storage in the folder that rsm.config.dir names. A file is TOPIC.SEGMENT-ID.KIND. */
public final class DirectoryStorage implements RemoteStorageManager {
    private Path directory;

    public DirectoryStorage() {}

    @Override
    public void configure(Map<String, ?> configs) {
        directory = Path.of((String) configs.get("dir"));
    }

    private Path file(RemoteLogSegmentMetadata segment, Object kind) {
        return directory.resolve(segment.topicIdPartition().topic() + "." + segment.remoteLogSegmentId().id() + "." + kind);
    }

    @Override
    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(RemoteLogSegmentMetadata segment, LogSegmentData data)
            throws RemoteStorageException {
        try {
            Files.copy(data.offsetIndex(), file(segment, IndexType.OFFSET));
            Files.copy(data.timeIndex(), file(segment, IndexType.TIMESTAMP));
            Files.copy(data.logSegment(), file(segment, "log"));
            return Optional.empty();
        } catch (IOException failure) {
            throw new RemoteStorageException(failure);
        }
    }

    private InputStream read(Path file, int start) throws RemoteStorageException {
        try {
            var bytes = Files.readAllBytes(file);
            return new ByteArrayInputStream(bytes, start, bytes.length);
        } catch (IOException failure) {
            throw new RemoteResourceNotFoundException(failure);
        }
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start) throws RemoteStorageException {
        return read(file(segment, "log"), start);
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int end) throws RemoteStorageException {
        return fetchLogSegment(segment, start);
    }

    @Override
    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) throws RemoteStorageException {
        return read(file(segment, type), 0);
    }

    @Override
    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {
        for (var kind : List.of(IndexType.OFFSET, IndexType.TIMESTAMP, "log")) file(segment, kind).toFile().delete();
    }

    @Override
    public void close() {}
}

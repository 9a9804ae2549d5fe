import java.io.File;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.*;
import org.apache.kafka.common.metadata.MetadataRecordType;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.record.*;
import org.apache.kafka.common.record.internal.*;
import org.apache.kafka.coordinator.group.generated.GroupMetadataValue;
import org.apache.kafka.server.log.remote.metadata.storage.generated.*;
import org.apache.kafka.server.log.remote.metadata.storage.serialization.RemoteLogMetadataSerde;

/**
 * Writes every version of every internal record type with Kafka's own classes, filled with random values; it needs no broker.
 * Arguments: DIR RECORDS_PER_VERSION SEED.
 */
public final class EveryMessage {
    private static final String[] TEXTS = {"", "orders", "São Paulo 대전 😀", "\"a\\b\"/\n\t\b\f\u0001\u001f\u007f"};
    private static final double[] FLOATS = {0, 1, -0.5, 0.001, 0.00012, 1048576, 1e7, 12345678.9, 1e300, Double.NaN, Double.NEGATIVE_INFINITY};
    private static Random random;
    private static Path directory;
    private static int repeats;

    public static void main(String[] args) throws Exception {
        directory = Path.of(args[0]);
        repeats = Integer.parseInt(args[1]);
        random = new Random(Long.parseLong(args[2]));
        coordinator("__consumer_offsets", "group");
        coordinator("__transaction_state", "transaction");
        coordinator("__share_group_state", "share");
        framed("__cluster_metadata", Arrays.stream(MetadataRecordType.values()).map(MetadataRecordType::newMetadataRecord).toList());
        framed("__remote_log_metadata", List.of(new RemoteLogSegmentMetadataRecord(), new RemoteLogSegmentMetadataUpdateRecord(),
            new RemotePartitionDeleteMetadataRecord(), new RemoteLogSegmentMetadataSnapshotRecord()));
        control();
        var odd = new ArrayList<SimpleRecord>();
        for (int i = 0; i < 20 * repeats; i++) odd.add(new SimpleRecord(1, notUtf8(), notUtf8()));
        write("not-text", odd);
    }

    private static void coordinator(String topic, String module) throws Exception {
        var records = new ArrayList<SimpleRecord>();
        var types = Class.forName("org.apache.kafka.coordinator." + module + ".generated.CoordinatorRecordType");
        byte[] key = null;
        for (Object type : types.getEnumConstants()) {
            var keyType = (ApiMessage) types.getMethod("newRecordKey").invoke(type);
            var valueType = (ApiMessage) types.getMethod("newRecordValue").invoke(type);
            for (short version : versions(valueType)) {
                key = retry(() -> MessageUtil.toCoordinatorTypePrefixedBytes(filled(keyType.getClass())));
                records.add(new SimpleRecord(1, key, prefixed(valueType.getClass(), version)));
            }
            records.add(new SimpleRecord(1, key, null));
        }
        records.add(new SimpleRecord(1, new byte[] {0, 99}, new byte[] {0, 0}));
        records.add(new SimpleRecord(1, key, new byte[] {0, 99}));
        write(topic, records);
    }

    private static void framed(String topic, List<ApiMessage> types) throws Exception {
        var records = new ArrayList<SimpleRecord>();
        for (ApiMessage type : types)
            for (short version : versions(type))
                records.add(new SimpleRecord(1, null, retry(() -> {
                    byte[] body = prefixed(type.getClass(), version);
                    byte[] value = ByteBuffer.allocate(body.length + 1).put((byte) 1).put((byte) type.apiKey()).put(body, 1, body.length - 1).array();
                    if (topic.startsWith("__remote")) new RemoteLogMetadataSerde().deserialize(value);
                    return value;
                })));
        write(topic, records);
    }

    private static void control() throws Exception {
        try (var log = open("control")) {
            var buffer = ByteBuffer.allocate(1 << 16);
            log.append(retry(() -> MemoryRecords.withLeaderChangeMessage(0, 1, 0, buffer.clear(), filled(LeaderChangeMessage.class).setVersion((short) 0))));
            log.append(retry(() -> MemoryRecords.withSnapshotHeaderRecord(1, 1, 0, buffer.clear(), filled(SnapshotHeaderRecord.class).setVersion((short) 0))));
            log.append(retry(() -> MemoryRecords.withKRaftVersionRecord(2, 1, 0, buffer.clear(), filled(KRaftVersionRecord.class).setVersion((short) 0))));
            log.append(retry(() -> MemoryRecords.withVotersRecord(3, 1, 0, buffer.clear(), filled(VotersRecord.class).setVersion((short) 0))));
            log.append(MemoryRecords.withSnapshotFooterRecord(4, 1, 0, buffer.clear(), new SnapshotFooterRecord()));
        }
    }

    private static List<Short> versions(Message type) {
        var versions = new ArrayList<Short>();
        for (short version = type.lowestSupportedVersion(); version <= type.highestSupportedVersion(); version++)
            versions.addAll(Collections.nCopies(repeats, version));
        return versions;
    }

    private static byte[] prefixed(Class<? extends Message> type, short version) throws Exception {
        return retry(() -> MessageUtil.toVersionPrefixedBytes(version, filled(type)));
    }

    /** Kafka refuses a null, or a field that the version lacks, only when it writes the message. */
    private static <T> T retry(Callable<T> attempt) throws Exception {
        for (int left = 100_000; ; left--) {
            try {
                return attempt.call();
            } catch (RuntimeException refused) {
                if (left == 0) throw refused;
            }
        }
    }

    private static <T> T filled(Class<T> type) throws Exception {
        T message = type.getConstructor().newInstance();
        var setters = Arrays.stream(type.getDeclaredMethods()).filter(method -> method.getReturnType() == type && method.getName().startsWith("set"));
        for (Method setter : setters.sorted(Comparator.comparing(Method::getName)).toList()) {
            boolean isNull = !setter.getParameterTypes()[0].isPrimitive() && random.nextInt(12) == 0;
            if (random.nextInt(5) > 0) setter.invoke(message, isNull ? null : value(setter.getGenericParameterTypes()[0]));
        }
        if (message instanceof GroupMetadataValue group && random.nextInt(4) > 0) group.setProtocolType(ConsumerProtocol.PROTOCOL_TYPE);
        if (message instanceof GroupMetadataValue.MemberMetadata member && random.nextInt(4) > 0)
            member.setSubscription(prefixed(ConsumerProtocolSubscription.class, (short) random.nextInt(4)))
                .setAssignment(prefixed(ConsumerProtocolAssignment.class, (short) random.nextInt(4)));
        return message;
    }

    @SuppressWarnings("unchecked")
    private static Object value(Type generic) throws Exception {
        if (generic instanceof ParameterizedType list) return elements(new ArrayList<>(), list);
        var type = (Class<?>) generic;
        if (Collection.class.isAssignableFrom(type))
            return elements((Collection<Object>) type.getConstructor().newInstance(), (ParameterizedType) type.getGenericSuperclass());
        return switch (type.getSimpleName()) {
            case "boolean" -> random.nextBoolean();
            case "byte" -> (byte) random.nextInt(-1, 5);
            case "short", "Short" -> (short) random.nextInt(-1, 300);
            case "int", "Integer" -> random.nextInt(65536);
            case "long" -> random.nextLong() >> random.nextInt(64);
            case "double" -> FLOATS[random.nextInt(FLOATS.length)];
            case "String" -> TEXTS[random.nextInt(TEXTS.length)];
            case "Uuid" -> new Uuid(random.nextLong(), random.nextLong());
            case "byte[]" -> notUtf8();
            case "ByteBuffer" -> ByteBuffer.wrap(notUtf8());
            default -> filled(type);
        };
    }

    private static Object elements(Collection<Object> elements, ParameterizedType type) throws Exception {
        for (int left = random.nextInt(3); left > 0; left--) elements.add(value(type.getActualTypeArguments()[0]));
        return elements;
    }

    /** Bytes from the edges of UTF-8's ranges, where decoders differ in what they replace. */
    private static byte[] notUtf8() {
        int[] edges = {0, 'a', 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xe0, 0xe1, 0xed, 0xed, 0xf0, 0xf1, 0xf4, 0xf5, 0xff};
        byte[] bytes = new byte[random.nextInt(14)];
        for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) edges[random.nextInt(edges.length)];
        return bytes;
    }

    private static void write(String topic, List<SimpleRecord> records) throws Exception {
        try (var log = open(topic)) {
            log.append(MemoryRecords.withRecords(Compression.NONE, records.toArray(SimpleRecord[]::new)));
        }
    }

    private static FileRecords open(String topic) throws Exception {
        return FileRecords.open(new File(Files.createDirectories(directory.resolve(topic + "-0")).toFile(), "00000000000000000000.log"));
    }
}

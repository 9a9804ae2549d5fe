import java.util.*;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.*;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.*;

/** Sends raw requests, and prints a line for each response. Every broker must print the same lines. */
final class Probe {
    private static final Map<String, Uuid> IDS = new TreeMap<>();
    private static final Map<String, Integer> EPOCHS = new HashMap<>();
    private static Wire wire;
    private static String group;

    public static void main(String[] arguments) throws Exception {
        for (var topic : List.of("in", "more", "out")) Lab.topic(topic, 2, "segment.ms=" + Long.MAX_VALUE);
        try (var admin = Lab.admin(); var connection = new Wire()) {
            wire = connection;
            admin.describeTopics(List.of("in", "more", "out")).allTopicNames().get().forEach((name, topic) -> IDS.put(name, topic.topicId()));
            // Real coordinators load for a moment after their topics are made.
            Lab.transactional("warm-up").close();
            admin.listConsumerGroupOffsets("warm-up").partitionsToOffsetAndMetadata().get();
            refusals();
            rebalance();
            staticMembers();
            protocolChange();
            writes();
            reads();
            subscriptions();
            admin.createPartitions(Map.of("more", NewPartitions.increaseTo(3))).all().get();
            Thread.sleep(1000);
            beat("the topic has grown", "a", request -> request);
            sessionTimeout();
        }
    }

    static void say(String what, Object... answer) {
        System.out.println(group + ": " + what + " -> " + String.join(" ", Arrays.stream(answer).map(String::valueOf).toList()));
    }

    static String name(Uuid id) {
        return IDS.keySet().stream().filter(name -> IDS.get(name).equals(id)).findAny().orElseThrow();
    }

    static List<ConsumerGroupHeartbeatRequestData.TopicPartitions> owning(Integer... partitions) {
        var owned = new ConsumerGroupHeartbeatRequestData.TopicPartitions().setTopicId(IDS.get("in")).setPartitions(List.of(partitions));
        return partitions.length == 0 ? List.of() : List.of(owned);
    }

    /** A heartbeat at the epoch that the member was last given. */
    static void beat(String what, String member, UnaryOperator<ConsumerGroupHeartbeatRequestData> change) throws Exception {
        var request = new ConsumerGroupHeartbeatRequestData().setGroupId(group).setMemberId(member).setMemberEpoch(EPOCHS.getOrDefault(member, 1));
        var response = wire.ask(change.apply(request), 1, ConsumerGroupHeartbeatResponseData.class);
        if (response.errorCode() == 0) EPOCHS.put(member, response.memberEpoch());
        var assigned = new TreeMap<String, Object>();
        if (response.assignment() != null) response.assignment().topicPartitions().forEach(topic -> assigned.put(name(topic.topicId()), new TreeSet<>(topic.partitions())));
        say(what, Errors.forCode(response.errorCode()), response.memberId(), "epoch", response.memberEpoch(), "every", response.heartbeatIntervalMs(), response.assignment() == null ? "-" : assigned);
    }

    static void join(String what, String member, UnaryOperator<ConsumerGroupHeartbeatRequestData> change) throws Exception {
        beat(what, member, request -> change.apply(request.setMemberEpoch(0).setRebalanceTimeoutMs(60_000).setServerAssignor("range").setSubscribedTopicNames(List.of("in")).setTopicPartitions(List.of())));
    }

    static void describe() throws Exception {
        var found = wire.ask(new ConsumerGroupDescribeRequestData().setGroupIds(List.of(group)), 1, ConsumerGroupDescribeResponseData.class).groups().get(0);
        var members = found.members().stream().map(member -> List.of(member.memberId(), "" + member.instanceId(), member.memberEpoch(), member.memberType(), member.clientId(), new TreeSet<>(member.subscribedTopicNames()), shown(member.assignment()), shown(member.targetAssignment())).toString());
        say("describe", Errors.forCode(found.errorCode()), found.groupState(), found.groupEpoch(), found.assignmentEpoch(), found.assignorName(), members.sorted().toList());
        var listed = wire.ask(new ListGroupsRequestData(), 5, ListGroupsResponseData.class).groups().stream().filter(each -> each.groupId().equals(group));
        var classic = wire.ask(new DescribeGroupsRequestData().setGroups(List.of(group)), 5, DescribeGroupsResponseData.class).groups().get(0);
        say("list, describe as classic", listed.map(each -> each.groupType() + "/" + each.protocolType() + "/" + each.groupState()).toList(), Errors.forCode(classic.errorCode()), classic.groupState());
    }

    static Object shown(ConsumerGroupDescribeResponseData.Assignment assignment) {
        return assignment.topicPartitions().stream().map(topic -> topic.topicName() + new TreeSet<>(topic.partitions())).sorted().toList();
    }

    static Errors commit(String member, int epoch, int partition, int version) throws Exception {
        var offset = new OffsetCommitRequestData.OffsetCommitRequestPartition().setPartitionIndex(partition).setCommittedOffset(7);
        var topic = new OffsetCommitRequestData.OffsetCommitRequestTopic().setName("in").setPartitions(List.of(offset));
        var request = new OffsetCommitRequestData().setGroupId(group).setMemberId(member).setGenerationIdOrMemberEpoch(epoch).setTopics(List.of(topic));
        return Errors.forCode(wire.ask(request, version, OffsetCommitResponseData.class).topics().get(0).partitions().get(0).errorCode());
    }

    static Errors commitInTransaction(String member, int epoch, int partition) throws Exception {
        var producer = init(UUID.randomUUID().toString(), -1, -1);
        var offset = new TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition().setPartitionIndex(partition).setCommittedOffset(8);
        var topic = new TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic().setName("in").setPartitions(List.of(offset));
        var request = new TxnOffsetCommitRequestData().setTransactionalId(producer.id).setProducerId(producer.number).setProducerEpoch(producer.epoch).setGroupId(group).setMemberId(member).setGenerationId(epoch).setTopics(List.of(topic));
        return Errors.forCode(wire.ask(request, 5, TxnOffsetCommitResponseData.class).topics().get(0).partitions().get(0).errorCode());
    }

    static String committed(String member, int epoch) throws Exception {
        var asked = new OffsetFetchRequestData.OffsetFetchRequestGroup().setGroupId(group).setMemberId(member).setMemberEpoch(epoch).setTopics(null);
        var found = wire.ask(new OffsetFetchRequestData().setGroups(List.of(asked)), 9, OffsetFetchResponseData.class).groups().get(0);
        return Errors.forCode(found.errorCode()) + "" + found.topics().stream().flatMap(topic -> topic.partitions().stream()).map(each -> each.partitionIndex() + "@" + each.committedOffset()).sorted().toList();
    }

    static Errors delete() throws Exception {
        return Errors.forCode(wire.ask(new DeleteGroupsRequestData().setGroupsNames(List.of(group)), 2, DeleteGroupsResponseData.class).results().iterator().next().errorCode());
    }

    static void refusals() throws Exception {
        group = "refusals";
        beat("no such group", "a", request -> request);
        beat("leave no such group", "a", request -> request.setMemberEpoch(-1));
        say("commit to no such group, v8 and v9; fetch", commit("a", 1, 0, 8), commit("a", 1, 0, 9), committed("a", 1));
        join("no member id", "", request -> request);
        join("no group id", "a", request -> request.setGroupId(""));
        join("no rebalance timeout", "a", request -> request.setRebalanceTimeoutMs(-1));
        join("no subscription", "a", request -> request.setSubscribedTopicNames(null));
        join("no list of owned partitions", "a", request -> request.setTopicPartitions(null));
        join("owns partitions", "a", request -> request.setTopicPartitions(owning(0)));
        join("empty instance id", "a", request -> request.setInstanceId(""));
        join("empty rack", "a", request -> request.setRackId(""));
        join("unknown assignor", "a", request -> request.setServerAssignor("lottery"));
        join("bad pattern", "a", request -> request.setSubscribedTopicRegex("("));
        beat("static leave without an instance id", "a", request -> request.setMemberEpoch(-2));
        beat("epoch -3", "a", request -> request.setMemberEpoch(-3));
        describe();
    }

    static void rebalance() throws Exception {
        group = "rebalance";
        join("a joins", "a", request -> request);
        join("a joins again, as after a lost response", "a", request -> request);
        beat("a has taken both", "a", request -> request.setTopicPartitions(owning(0, 1)));
        int first = EPOCHS.get("a");
        say("commit v9, v8, ahead, behind, stranger, outsider", commit("a", first, 0, 9), commit("a", first, 0, 8), commit("a", first + 1, 0, 9), commit("a", first - 1, 0, 9), commit("x", first, 0, 9), commit("", -1, 0, 9));
        say("commit in a transaction: member, ahead, stranger, outsider", commitInTransaction("a", first, 0), commitInTransaction("a", first + 1, 0), commitInTransaction("x", first, 0), commitInTransaction("", -1, 0));
        say("fetch: member, ahead, stranger, outsider", committed("a", first), committed("a", first + 1), committed("x", first), committed(null, -1));
        describe();
        join("b joins", "b", request -> request);
        describe();
        beat("a must give one up", "a", request -> request);
        beat("a says nothing of it", "a", request -> request);
        beat("a still owns both", "a", request -> request.setTopicPartitions(owning(0, 1)));
        say("a commits what it is giving up", commit("a", first, 1, 9));
        beat("b waits", "b", request -> request);
        describe();
        beat("a has given it up", "a", request -> request.setTopicPartitions(owning(0)));
        beat("a missed that response", "a", request -> request.setMemberEpoch(first).setTopicPartitions(owning(0)));
        beat("the old epoch, owning too much", "a", request -> request.setMemberEpoch(first).setTopicPartitions(owning(0, 1)));
        beat("the old epoch, not saying what it owns", "a", request -> request.setMemberEpoch(first));
        beat("an epoch from the future", "a", request -> request.setMemberEpoch(99));
        beat("a stranger", "x", request -> request);
        beat("b takes it", "b", request -> request);
        beat("b asks for everything again", "b", request -> request.setRebalanceTimeoutMs(60_000).setSubscribedTopicNames(List.of("in")).setTopicPartitions(owning(1)));
        say("commit at the old epoch: kept, given up", commit("a", first, 0, 9), commit("a", first, 1, 9));
        say("the same in a transaction", commitInTransaction("a", first, 0), commitInTransaction("a", first, 1));
        say("at the new epoch, given up; fetch at the old", commit("a", EPOCHS.get("a"), 1, 9), committed("a", first));
        describe();
        say("delete", delete());
        beat("a stranger leaves", "x", request -> request.setMemberEpoch(-1));
        beat("a leaves", "a", request -> request.setMemberEpoch(-1));
        describe();
        beat("b takes over", "b", request -> request);
        beat("b leaves", "b", request -> request.setMemberEpoch(-1));
        describe();
        say("an outsider commits", commit("", -1, 1, 9));
    }

    static void staticMembers() throws Exception {
        group = "static";
        join("a joins as pod", "a", request -> request.setInstanceId("pod"));
        join("b joins as pod too soon", "b", request -> request.setInstanceId("pod"));
        beat("b claims to be pod", "b", request -> request.setInstanceId("pod"));
        beat("an unknown instance", "a", request -> request.setInstanceId("other"));
        beat("a leaves for a while", "a", request -> request.setInstanceId("pod").setMemberEpoch(-2));
        describe();
        join("b joins as pod", "b", request -> request.setInstanceId("pod"));
        beat("a comes back", "a", request -> request.setInstanceId("pod").setMemberEpoch(EPOCHS.get("b")));
        describe();
        beat("b leaves for good", "b", request -> request.setInstanceId("pod").setMemberEpoch(-1));
        say("delete", delete());
        describe();
    }

    static void protocolChange() throws Exception {
        group = "change";
        say("an outsider commits", commit("", -1, 0, 9));
        describe();
        beat("a heartbeat to a classic group", "a", request -> request.setMemberEpoch(1));
        join("a joins", "a", request -> request);
        say("the offset is kept", committed(null, -1));
        beat("a leaves", "a", request -> request.setMemberEpoch(-1));
        var join = new JoinGroupRequestData().setGroupId(group).setSessionTimeoutMs(30_000).setRebalanceTimeoutMs(30_000).setProtocolType("consumer");
        join.protocols().add(new JoinGroupRequestData.JoinGroupRequestProtocol().setName("range").setMetadata(new byte[] {0, 0, 0, 0, 0, 0, -1, -1, -1, -1}));
        var joined = wire.ask(join, 3, JoinGroupResponseData.class);
        say("a classic member joins", Errors.forCode(joined.errorCode()), joined.generationId(), committed(null, -1));
        describe();
    }

    static void subscriptions() throws Exception {
        group = "subscriptions";
        join("a joins for a topic that does not exist", "a", request -> request.setServerAssignor(null).setSubscribedTopicNames(List.of("absent")));
        describe();
        beat("a subscribes to another", "a", request -> request.setSubscribedTopicNames(List.of("more")));
        beat("a adds one", "a", request -> request.setSubscribedTopicNames(List.of("more", "in")));
        beat("a drops one that it never took", "a", request -> request.setSubscribedTopicNames(List.of("more")).setTopicPartitions(List.of()));
        describe();
    }

    static void sessionTimeout() throws Exception {
        group = "timeouts";
        join("a joins", "a", request -> request.setRebalanceTimeoutMs(500));
        join("b joins", "b", request -> request);
        beat("a must give one up", "a", request -> request);
        Thread.sleep(1500);
        beat("a took too long", "a", request -> request.setTopicPartitions(owning(0)));
        beat("b takes both", "b", request -> request);
        Thread.sleep(7000);
        beat("b was silent for too long", "b", request -> request);
        describe();
    }

    record Producer(String id, long number, short epoch, Errors error) {}

    /** Asks again while the coordinator is busy, as clients do. */
    static Producer init(String id, long number, int epoch) throws Exception {
        var request = new InitProducerIdRequestData().setTransactionalId(id).setTransactionTimeoutMs(600_000).setProducerId(number).setProducerEpoch((short) epoch);
        while (true) {
            var given = wire.ask(request, 4, InitProducerIdResponseData.class);
            var error = Errors.forCode(given.errorCode());
            if (error != Errors.CONCURRENT_TRANSACTIONS && error != Errors.COORDINATOR_LOAD_IN_PROGRESS) return new Producer(id, given.producerId(), given.producerEpoch(), error);
            Thread.sleep(20);
        }
    }

    static String write(Producer producer, int partition, long timestamp) throws Exception {
        var record = new SimpleRecord(timestamp, "value".getBytes());
        var records = producer == null ? MemoryRecords.withRecords(Compression.NONE, record) : MemoryRecords.withTransactionalRecords(Compression.NONE, producer.number, producer.epoch, 0, record);
        var request = new ProduceRequestData().setAcks((short) -1).setTimeoutMs(30_000).setTransactionalId(producer == null ? null : producer.id);
        request.topicData().add(new ProduceRequestData.TopicProduceData().setName("out").setPartitionData(List.of(new ProduceRequestData.PartitionProduceData().setIndex(partition).setRecords(records))));
        var written = wire.ask(request, 12, ProduceResponseData.class).responses().iterator().next().partitionResponses().get(0);
        return Errors.forCode(written.errorCode()) + "@" + written.baseOffset();
    }

    static void writes() throws Exception {
        group = "writes";
        long now = System.currentTimeMillis();
        say("stamped in 1970, 50 minutes ahead, 2 hours ahead, in microseconds", write(null, 1, 5), write(null, 1, now + 3_000_000), write(null, 1, now + 7_200_000), write(null, 1, now * 1000));
        var first = init("bumper", -1, -1);
        say("write", write(first, 0, 1000));
        var second = init(first.id, first.number, first.epoch);
        say("a producer bumps its own epoch in a transaction", second.error, second.epoch);
        say("write at the old epoch, and at the new", write(first, 0, 2000), write(second, 0, 3000));
    }

    /** What a read-only inspector asks, while out-0 holds an aborted and an open transaction. */
    static void reads() throws Exception {
        group = "reads";
        for (long timestamp : new long[] {-1, -2, -4, -5, 0, 1000, Long.MAX_VALUE}) {
            for (byte isolation = 0; isolation < 2; isolation++) {
                var topic = new ListOffsetsRequestData.ListOffsetsTopic().setName("out").setPartitions(List.of(new ListOffsetsRequestData.ListOffsetsPartition().setTimestamp(timestamp)));
                var found = wire.ask(new ListOffsetsRequestData().setReplicaId(-1).setIsolationLevel(isolation).setTopics(List.of(topic)), 9, ListOffsetsResponseData.class).topics().get(0).partitions().get(0);
                say("offset for " + timestamp + " at isolation " + isolation, Errors.forCode(found.errorCode()), found.offset(), found.timestamp(), found.leaderEpoch());
            }
        }
        for (var name : List.of("out", "absent")) {
            for (byte isolation = 0; isolation < 2; isolation++) {
                var topic = new FetchRequestData.FetchTopic().setTopic(name).setPartitions(List.of(new FetchRequestData.FetchPartition().setPartitionMaxBytes(1 << 20)));
                var found = wire.ask(new FetchRequestData().setIsolationLevel(isolation).setTopics(List.of(topic)), 12, FetchResponseData.class).responses().get(0).partitions().get(0);
                say("fetch " + name + " at isolation " + isolation, Errors.forCode(found.errorCode()), found.highWatermark(), found.lastStableOffset(), found.logStartOffset(), found.records().sizeInBytes(), found.abortedTransactions() == null ? null : found.abortedTransactions().size());
            }
            var metadata = new MetadataRequestData().setAllowAutoTopicCreation(false).setTopics(List.of(new MetadataRequestData.MetadataRequestTopic().setName(name)));
            var topic = wire.ask(metadata, 12, MetadataResponseData.class).topics().iterator().next();
            say("metadata of " + name, Errors.forCode(topic.errorCode()), topic.partitions().size());
            var asked = new DescribeProducersRequestData();
            asked.topics().add(new DescribeProducersRequestData.TopicRequest().setName(name).setPartitionIndexes(List.of(0)));
            var producers = wire.ask(asked, 0, DescribeProducersResponseData.class).topics().get(0).partitions().get(0);
            say("producers of " + name, Errors.forCode(producers.errorCode()), producers.activeProducers().stream().map(each -> List.of(each.producerEpoch(), each.lastSequence(), each.lastTimestamp(), each.currentTxnStartOffset())).toList());
            var keys = List.of("cleanup.policy", "message.timestamp.type", "min.insync.replicas", "remote.storage.enable", "retention.bytes", "retention.ms");
            var resource = new DescribeConfigsRequestData.DescribeConfigsResource().setResourceType((byte) 2).setResourceName(name).setConfigurationKeys(keys);
            var configs = wire.ask(new DescribeConfigsRequestData().setResources(List.of(resource)), 4, DescribeConfigsResponseData.class).results().get(0);
            say("configs of " + name, Errors.forCode(configs.errorCode()), configs.configs().stream().map(each -> each.name() + "=" + each.value()).sorted().toList());
        }
        for (var found : wire.ask(new DescribeTransactionsRequestData().setTransactionalIds(List.of("bumper", "absent")), 0, DescribeTransactionsResponseData.class).transactionStates()) {
            say("transaction " + found.transactionalId(), Errors.forCode(found.errorCode()), found.transactionState(), found.producerEpoch(), found.topics());
        }
        var listed = wire.ask(new ListTransactionsRequestData().setStateFilters(List.of("Empty", "Sleepy")), 1, ListTransactionsResponseData.class);
        say("empty transactions", listed.unknownStateFilters(), listed.transactionStates().stream().map(each -> each.transactionalId()).toList());
    }
}

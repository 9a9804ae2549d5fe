# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_eos_global_optspecs
    string join \n h/help V/version
end

function __fish_eos_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_eos_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_eos_using_subcommand
    set -l cmd (__fish_eos_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c eos -n "__fish_eos_needs_command" -s h -l help -d 'Print help'
complete -c eos -n "__fish_eos_needs_command" -s V -l version -d 'Print version'
complete -c eos -n "__fish_eos_needs_command" -f -a "triage" -d 'Something is wrong; what? Every check in one pass, ranked'
complete -c eos -n "__fish_eos_needs_command" -f -a "dupes" -d 'Was this record written twice, and why?'
complete -c eos -n "__fish_eos_needs_command" -f -a "txns" -d 'Why is my read_committed consumer stuck?'
complete -c eos -n "__fish_eos_needs_command" -f -a "producers" -d 'Who wrote here, under which ids, epochs and sequences?'
complete -c eos -n "__fish_eos_needs_command" -f -a "groups" -d 'Where is each group, what is really left to read, and did it go back?'
complete -c eos -n "__fish_eos_needs_command" -f -a "audit" -d 'Did every event take effect exactly once downstream?'
complete -c eos -n "__fish_eos_needs_command" -f -a "watch" -d 'Tell me when it happens: follows a cluster, prints each finding once, and serves /metrics'
complete -c eos -n "__fish_eos_needs_command" -f -a "verify" -d 'Are the files sound?'
complete -c eos -n "__fish_eos_needs_command" -f -a "diff" -d 'Do the replicas agree?'
complete -c eos -n "__fish_eos_needs_command" -f -a "dump" -d 'What is in this file? With --files, a drop-in for kafka-dump-log.sh'
complete -c eos -n "__fish_eos_needs_command" -f -a "lint" -d 'Is idempotence really on? Checks source code, configs and application logs'
complete -c eos -n "__fish_eos_needs_command" -f -a "broker" -d 'Run a mini broker that injects faults, or test a service against it'
complete -c eos -n "__fish_eos_needs_command" -f -a "scenario" -d 'Reproduce a failure, and prove the fix'
complete -c eos -n "__fish_eos_needs_command" -f -a "files" -d 'What do I need to copy?'
complete -c eos -n "__fish_eos_needs_command" -f -a "fetch" -d 'Save a running cluster\'s evidence before retention takes it'
complete -c eos -n "__fish_eos_needs_command" -f -a "explain" -d 'What does this finding or exception mean, and what do I do?'
complete -c eos -n "__fish_eos_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c eos -n "__fish_eos_using_subcommand triage" -l key -d 'The business key, as for `eos dupes`. Records that lack it are compared whole' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l config -d 'A client\'s config, project directory or start-up log, to hold against the log; repeatable' -r -F
complete -c eos -n "__fish_eos_using_subcommand triage" -l allow -d 'Accept a known finding, everywhere or in a topic or glob: it is listed as allowed, and neither fails the run nor alerts; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l client -d 'The library that reads a plain config: java, librdkafka, kafka-python, aiokafka, kafkajs, kafka-node, sarama, franz-go or kafka-go' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l client-version -d 'The library\'s version, such as 3.9.1 or 3.x [default: from the build files or the log, or else current]' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l profile -d 'The active profiles, the strongest last [default: each in turn]' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l avro-schema -d 'The Avro schema that the values were written with, framed or bare; repeat it for several versions' -r -F
complete -c eos -n "__fish_eos_using_subcommand triage" -l proto -d 'The .proto file that the values were written with, framed or bare' -r -F
complete -c eos -n "__fish_eos_using_subcommand triage" -l message -d 'The message in --proto, such as shop.Payment' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l schemas -d 'A schema registry\'s export: its answer to GET /schemas, or files named by id, such as 17.avsc' -r -F
complete -c eos -n "__fish_eos_using_subcommand triage" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand triage" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand triage" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand triage" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand triage" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''
prometheus\t''"
complete -c eos -n "__fish_eos_using_subcommand triage" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand triage" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand dupes" -l key -d 'The business key: a path in the value (order_id, data[*].id), header:NAME, @key or re:PATTERN; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l equals -d 'Ask about this one value of the key' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l isolation -d 'Count what a consumer with this isolation level gets' -r -f -a "read_committed\t''
read_uncommitted\t''"
complete -c eos -n "__fish_eos_using_subcommand dupes" -l avro-schema -d 'The Avro schema that the values were written with, framed or bare; repeat it for several versions' -r -F
complete -c eos -n "__fish_eos_using_subcommand dupes" -l proto -d 'The .proto file that the values were written with, framed or bare' -r -F
complete -c eos -n "__fish_eos_using_subcommand dupes" -l message -d 'The message in --proto, such as shop.Payment' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l schemas -d 'A schema registry\'s export: its answer to GET /schemas, or files named by id, such as 17.avsc' -r -F
complete -c eos -n "__fish_eos_using_subcommand dupes" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand dupes" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand dupes" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand dupes" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''"
complete -c eos -n "__fish_eos_using_subcommand dupes" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand dupes" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand dupes" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand txns" -l transactional-id -d 'Keep to this id, and show its timeline across the coordinator, the data and offset commits' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand txns" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand txns" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand txns" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''"
complete -c eos -n "__fish_eos_using_subcommand txns" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand txns" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand txns" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand producers" -l producer-id -d 'Keep to this id, and show its timeline, to hold against an OutOfOrderSequence message' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand producers" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand producers" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand producers" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''"
complete -c eos -n "__fish_eos_using_subcommand producers" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand producers" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand producers" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand groups" -l group -d 'Keep to this group, and show its commits and rebalances' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand groups" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand groups" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand groups" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''"
complete -c eos -n "__fish_eos_using_subcommand groups" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand groups" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand groups" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand audit" -l key -d 'The business key: a field such as order_id or payload.after.id, header:NAME, @key, or a column\'s name or number' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l source-topic -d 'The topic that holds the events' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l source-file -d 'An export of the events, such as an outbox table' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l sink-topic -d 'The topic that holds their effects' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l sink-path -d 'The logs of another cluster, which holds the sink topic; repeatable' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l sink-bootstrap-server -d 'The brokers of another cluster, which holds the sink topic; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l sink-command-config -d 'The client.properties for those brokers, which never get that of --command-config' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l sink-file -d 'An export of their effects: a file, a pipe or a folder' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l sink-key -d 'The key\'s field or column in the sink, where it differs' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l group -d 'The consumer group that reads the source topic' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l dead-letter-topic -d 'A topic where the consumer parks events, if its name and headers do not say so; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l avro-schema -d 'The Avro schema that the values were written with, framed or bare; repeat it for several versions' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l proto -d 'The .proto file that the values were written with, framed or bare' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l message -d 'The message in --proto, such as shop.Payment' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l schemas -d 'A schema registry\'s export: its answer to GET /schemas, or files named by id, such as 17.avsc' -r -F
complete -c eos -n "__fish_eos_using_subcommand audit" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''"
complete -c eos -n "__fish_eos_using_subcommand audit" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand audit" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand audit" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand audit" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand watch" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l key -d 'The business key, as for `eos triage`' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l listen -d 'Where to serve /metrics; a port alone is on loopback' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l interval -d 'How often to fetch what is new' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l window -d 'How far apart two copies may lie; memory grows with it' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l allow -d 'Accept a known finding, everywhere or in a topic or glob: it is listed as allowed, and neither fails the run nor alerts; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l format -d 'How to print what happens' -r -f -a "text\t''
json\t'One object on each line'"
complete -c eos -n "__fish_eos_using_subcommand watch" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand watch" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l avro-schema -d 'The Avro schema that the values were written with, framed or bare; repeat it for several versions' -r -F
complete -c eos -n "__fish_eos_using_subcommand watch" -l proto -d 'The .proto file that the values were written with, framed or bare' -r -F
complete -c eos -n "__fish_eos_using_subcommand watch" -l message -d 'The message in --proto, such as shop.Payment' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l schemas -d 'A schema registry\'s export: its answer to GET /schemas, or files named by id, such as 17.avsc' -r -F
complete -c eos -n "__fish_eos_using_subcommand watch" -s b -l bootstrap-server -d 'The brokers to follow; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand watch" -l redact -d 'Replace business keys with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand watch" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand verify" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand verify" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand verify" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand verify" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand verify" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand verify" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand verify" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand verify" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand verify" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand verify" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand verify" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''"
complete -c eos -n "__fish_eos_using_subcommand verify" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand verify" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand verify" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand diff" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand diff" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand diff" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand diff" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand diff" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand diff" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand diff" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand diff" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand diff" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand diff" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand diff" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''"
complete -c eos -n "__fish_eos_using_subcommand diff" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand diff" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand diff" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand dump" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand dump" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand dump" -l at -d 'Say what is at this offset, and what a read_committed consumer gets next' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l format -d 'How to print the rows [default: table]' -r -f -a "table\t''
jsonl\t'A JSON object on a line, for each row'
kafka\t'What kafka-dump-log.sh prints'
parquet\t'A dataset under --out, for DuckDB or Spark to join across brokers'"
complete -c eos -n "__fish_eos_using_subcommand dump" -l out -d 'Where --format parquet writes; files that exist are never overwritten' -r -F
complete -c eos -n "__fish_eos_using_subcommand dump" -l offset -d 'Only this offset' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l from-offset -d 'Only from this offset on' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l to-offset -d 'Only up to and including this offset' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l producer-id -d 'Only this producer id, or -1 for none; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l outcome -d 'Only this outcome; repeatable' -r -f -a "plain\t''
committed\t''
aborted\t''
open\t''
unmarked\t''
marker\t''"
complete -c eos -n "__fish_eos_using_subcommand dump" -l isolation -d 'Only the records that such a consumer gets' -r -f -a "read_committed\t''
read_uncommitted\t''"
complete -c eos -n "__fish_eos_using_subcommand dump" -l key -d 'Show each record\'s business key: a field (order_id, payload.after.id), header:NAME, @key or @key.field' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l equals -d 'Only the records whose --key is this; without --key, whose record key is' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l head -d 'Only the first N rows of each partition' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l tail -d 'Only the last N rows of each partition' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l avro-schema -d 'The Avro schema that the values were written with, framed or bare; repeat it for several versions' -r -F
complete -c eos -n "__fish_eos_using_subcommand dump" -l proto -d 'The .proto file that the values were written with, framed or bare' -r -F
complete -c eos -n "__fish_eos_using_subcommand dump" -l message -d 'The message in --proto, such as shop.Payment' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l schemas -d 'A schema registry\'s export: its answer to GET /schemas, or files named by id, such as 17.avsc' -r -F
complete -c eos -n "__fish_eos_using_subcommand dump" -l files -d 'The .log, .index, .timeindex, .txnindex, .snapshot and .checkpoint files to dump, in place of PATH' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l key-decoder-class -d 'StringDecoder, IntegerDecoder, LongDecoder or DefaultDecoder, of org.apache.kafka.tools.api' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l value-decoder-class -d 'The same for values' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l max-bytes -d 'Read only the batches within this many bytes of each log\'s start' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l max-message-size -d 'Accepted and not needed: eos checks an index against batches of any size' -r
complete -c eos -n "__fish_eos_using_subcommand dump" -l records -d 'Show records, with their keys, values and headers'
complete -c eos -n "__fish_eos_using_subcommand dump" -l hex -d 'Show the bytes of each batch\'s header, field by field'
complete -c eos -n "__fish_eos_using_subcommand dump" -l payloads -d 'Put each record\'s key, value and headers into the Parquet files too'
complete -c eos -n "__fish_eos_using_subcommand dump" -l redact -d 'Replace keys, values and header values with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand dump" -l deep-iteration -d 'Print a line for each record'
complete -c eos -n "__fish_eos_using_subcommand dump" -l print-data-log -d 'Print each record\'s key and payload; every decoder implies it'
complete -c eos -n "__fish_eos_using_subcommand dump" -l skip-record-metadata -d 'Leave out each record\'s offset, time, sizes and marker'
complete -c eos -n "__fish_eos_using_subcommand dump" -l offsets-decoder -d 'Decode records of __consumer_offsets'
complete -c eos -n "__fish_eos_using_subcommand dump" -l transaction-log-decoder -d 'Decode records of __transaction_state'
complete -c eos -n "__fish_eos_using_subcommand dump" -l cluster-metadata-decoder -d 'Decode records of __cluster_metadata'
complete -c eos -n "__fish_eos_using_subcommand dump" -l remote-log-metadata-decoder -d 'Decode records of __remote_log_metadata'
complete -c eos -n "__fish_eos_using_subcommand dump" -l share-group-state-decoder -d 'Decode records of __share_group_state'
complete -c eos -n "__fish_eos_using_subcommand dump" -l verify-index-only -d 'Check indexes against their segment without printing them'
complete -c eos -n "__fish_eos_using_subcommand dump" -l index-sanity-check -d 'Check indexes only as a starting broker does'
complete -c eos -n "__fish_eos_using_subcommand dump" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand lint" -l client -d 'The library that reads a plain config: java, librdkafka, kafka-python, aiokafka, kafkajs, kafka-node, sarama, franz-go or kafka-go' -r
complete -c eos -n "__fish_eos_using_subcommand lint" -l client-version -d 'The library\'s version, such as 3.9.1 or 3.x [default: from the build files or the log, or else current]' -r
complete -c eos -n "__fish_eos_using_subcommand lint" -l profile -d 'The active profiles, the strongest last [default: each in turn]' -r
complete -c eos -n "__fish_eos_using_subcommand lint" -l allow -d 'Leave out the findings of this rule (repeatable)' -r
complete -c eos -n "__fish_eos_using_subcommand lint" -l format -d 'How to print the result' -r -f -a "table\t''
concise\t''
json\t''
html\t''
sarif\t''
github\t''"
complete -c eos -n "__fish_eos_using_subcommand lint" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand lint" -l pedantic -d 'Also note defaults and habits that are often harmless'
complete -c eos -n "__fish_eos_using_subcommand lint" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand broker" -l dir -d 'The log directory: new, empty, or from an earlier `eos broker` [default: a temporary one]' -r -F
complete -c eos -n "__fish_eos_using_subcommand broker" -l port -d 'The port to listen on; 0 takes a free one [default: 9092, or a free one for COMMAND]' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l host -d 'The address to listen on. There is no authentication' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l advertise -d 'The host name that clients are told to use [default: --host]' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l set -d 'A broker setting under Kafka\'s name (repeatable)' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l fault -d 'A fault to inject (repeatable)' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l seed -d 'Decides which requests a fault with a chance hits' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l setup -d 'A shell command that writes the input and empties the sink. It runs first, with no faults' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l timeout -d 'Exit with 2 if a command runs longer than this [default: 60s with --source-topic, else never]' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l stop-when-idle -d 'For a service that never exits: send SIGTERM once it has committed all input and been idle this long' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l key -d 'The business key, as for `eos audit`. Without --source-topic, triage finds duplicates by it' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l source-topic -d 'The topic that the service consumes' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l sink-topic -d 'The topic that it writes its effects to' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l sink-command -d 'A shell command that prints its effects, one row each, such as psql --csv -c \'select …\'' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l sink-key -d 'The key\'s field or column in the sink, where it differs' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l group -d 'The service\'s consumer group [default: the one that commits offsets in the source topic]' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l dead-letter-topic -d 'A topic where the service parks events, if its name and headers do not say so; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l avro-schema -d 'The Avro schema that the values were written with, framed or bare; repeat it for several versions' -r -F
complete -c eos -n "__fish_eos_using_subcommand broker" -l proto -d 'The .proto file that the values were written with, framed or bare' -r -F
complete -c eos -n "__fish_eos_using_subcommand broker" -l message -d 'The message in --proto, such as shop.Payment' -r
complete -c eos -n "__fish_eos_using_subcommand broker" -l schemas -d 'A schema registry\'s export: its answer to GET /schemas, or files named by id, such as 17.avsc' -r -F
complete -c eos -n "__fish_eos_using_subcommand broker" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''
html\t''
junit\t''"
complete -c eos -n "__fish_eos_using_subcommand broker" -l fail-on -d 'Exit with 1 on a finding of this severity or above' -r -f -a "note\t''
warning\t''
error\t''"
complete -c eos -n "__fish_eos_using_subcommand broker" -l redact -d 'Replace business keys and payloads with salted hashes'
complete -c eos -n "__fish_eos_using_subcommand broker" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand scenario; and not __fish_seen_subcommand_from list run help" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''"
complete -c eos -n "__fish_eos_using_subcommand scenario; and not __fish_seen_subcommand_from list run help" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand scenario; and not __fish_seen_subcommand_from list run help" -f -a "list" -d 'Name every scenario'
complete -c eos -n "__fish_eos_using_subcommand scenario; and not __fish_seen_subcommand_from list run help" -f -a "run" -d 'Play one scenario, and write DIR/data and DIR/truth.json'
complete -c eos -n "__fish_eos_using_subcommand scenario; and not __fish_seen_subcommand_from list run help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from list" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''"
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -l out -d 'A new or empty directory' -r -F
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -l seed -d 'The same seed gives the same bytes' -r
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -l transaction-version -d '1 for the older transaction protocol, 2 for KIP-890\'s [default: 2, and 1 for hanging-transaction]' -r
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -l delay-ms -d 'How long the broker takes to respond [default: 600]' -r
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -l request-timeout-ms -d 'The producer\'s request.timeout.ms [default: 300]' -r
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -l delivery-timeout-ms -d 'The producer\'s delivery.timeout.ms [default: 120000]' -r
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -l retries -d 'The producer\'s retries [default: 2]' -r
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''"
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from run" -s h -l help -d 'Print help'
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from help" -f -a "list" -d 'Name every scenario'
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from help" -f -a "run" -d 'Play one scenario, and write DIR/data and DIR/truth.json'
complete -c eos -n "__fish_eos_using_subcommand scenario; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c eos -n "__fish_eos_using_subcommand files" -s b -l bootstrap-server -d 'Read from these brokers, in place of PATH; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand files" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand files" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand files" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand files" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand files" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand files" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand files" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand files" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand files" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand files" -l format -d 'A path on each line for tar -T, with the total on stderr; or JSON' -r -f -a "table\t''
json\t''"
complete -c eos -n "__fish_eos_using_subcommand files" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand fetch" -l out -d 'A new directory, or one that eos fetch made' -r -F
complete -c eos -n "__fish_eos_using_subcommand fetch" -l command-config -d 'The client.properties with TLS and SASL settings, in Java\'s keys or librdkafka\'s' -r -F
complete -c eos -n "__fish_eos_using_subcommand fetch" -l schema-registry -d 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info' -r
complete -c eos -n "__fish_eos_using_subcommand fetch" -l max-rate -d 'Fetch at most this much each second, such as 50MB' -r
complete -c eos -n "__fish_eos_using_subcommand fetch" -l topic -d 'Only this topic: a name or a glob; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand fetch" -l partition -d 'Only this partition; repeatable' -r
complete -c eos -n "__fish_eos_using_subcommand fetch" -l since -d 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back' -r
complete -c eos -n "__fish_eos_using_subcommand fetch" -l until -d 'Only up to this time; a date alone includes its whole day' -r
complete -c eos -n "__fish_eos_using_subcommand fetch" -l threads -d 'How many threads to use [default: one for each core]' -r
complete -c eos -n "__fish_eos_using_subcommand fetch" -l temp-dir -d 'Where to unpack archives, and to spill what does not fit in memory [default: the system\'s temporary directory]' -r -F
complete -c eos -n "__fish_eos_using_subcommand fetch" -s b -l bootstrap-server -d 'The brokers to read from; commas join several' -r
complete -c eos -n "__fish_eos_using_subcommand fetch" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c eos -n "__fish_eos_using_subcommand explain" -l format -d 'How to print the result' -r -f -a "table\t''
json\t''"
complete -c eos -n "__fish_eos_using_subcommand explain" -s h -l help -d 'Print help'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "triage" -d 'Something is wrong; what? Every check in one pass, ranked'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "dupes" -d 'Was this record written twice, and why?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "txns" -d 'Why is my read_committed consumer stuck?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "producers" -d 'Who wrote here, under which ids, epochs and sequences?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "groups" -d 'Where is each group, what is really left to read, and did it go back?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "audit" -d 'Did every event take effect exactly once downstream?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "watch" -d 'Tell me when it happens: follows a cluster, prints each finding once, and serves /metrics'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "verify" -d 'Are the files sound?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "diff" -d 'Do the replicas agree?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "dump" -d 'What is in this file? With --files, a drop-in for kafka-dump-log.sh'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "lint" -d 'Is idempotence really on? Checks source code, configs and application logs'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "broker" -d 'Run a mini broker that injects faults, or test a service against it'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "scenario" -d 'Reproduce a failure, and prove the fix'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "files" -d 'What do I need to copy?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "fetch" -d 'Save a running cluster\'s evidence before retention takes it'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "explain" -d 'What does this finding or exception mean, and what do I do?'
complete -c eos -n "__fish_eos_using_subcommand help; and not __fish_seen_subcommand_from triage dupes txns producers groups audit watch verify diff dump lint broker scenario files fetch explain help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c eos -n "__fish_eos_using_subcommand help; and __fish_seen_subcommand_from scenario" -f -a "list" -d 'Name every scenario'
complete -c eos -n "__fish_eos_using_subcommand help; and __fish_seen_subcommand_from scenario" -f -a "run" -d 'Play one scenario, and write DIR/data and DIR/truth.json'

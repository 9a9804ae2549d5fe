
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'eos' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'eos'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'eos' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('triage', 'triage', [CompletionResultType]::ParameterValue, 'Something is wrong; what? Every check in one pass, ranked')
            [CompletionResult]::new('dupes', 'dupes', [CompletionResultType]::ParameterValue, 'Was this record written twice, and why?')
            [CompletionResult]::new('txns', 'txns', [CompletionResultType]::ParameterValue, 'Why is my read_committed consumer stuck?')
            [CompletionResult]::new('producers', 'producers', [CompletionResultType]::ParameterValue, 'Who wrote here, under which ids, epochs and sequences?')
            [CompletionResult]::new('groups', 'groups', [CompletionResultType]::ParameterValue, 'Where is each group, what is really left to read, and did it go back?')
            [CompletionResult]::new('audit', 'audit', [CompletionResultType]::ParameterValue, 'Did every event take effect exactly once downstream?')
            [CompletionResult]::new('watch', 'watch', [CompletionResultType]::ParameterValue, 'Tell me when it happens: follows a cluster, prints each finding once, and serves /metrics')
            [CompletionResult]::new('verify', 'verify', [CompletionResultType]::ParameterValue, 'Are the files sound?')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Do the replicas agree?')
            [CompletionResult]::new('dump', 'dump', [CompletionResultType]::ParameterValue, 'What is in this file? With --files, a drop-in for kafka-dump-log.sh')
            [CompletionResult]::new('lint', 'lint', [CompletionResultType]::ParameterValue, 'Is idempotence really on? Checks source code, configs and application logs')
            [CompletionResult]::new('broker', 'broker', [CompletionResultType]::ParameterValue, 'Run a mini broker that injects faults, or test a service against it')
            [CompletionResult]::new('scenario', 'scenario', [CompletionResultType]::ParameterValue, 'Reproduce a failure, and prove the fix')
            [CompletionResult]::new('files', 'files', [CompletionResultType]::ParameterValue, 'What do I need to copy?')
            [CompletionResult]::new('fetch', 'fetch', [CompletionResultType]::ParameterValue, 'Save a running cluster''s evidence before retention takes it')
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'What does this finding or exception mean, and what do I do?')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'eos;triage' {
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The business key, as for `eos dupes`. Records that lack it are compared whole')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'A client''s config, project directory or start-up log, to hold against the log; repeatable')
            [CompletionResult]::new('--allow', '--allow', [CompletionResultType]::ParameterName, 'Accept a known finding, everywhere or in a topic or glob: it is listed as allowed, and neither fails the run nor alerts; repeatable')
            [CompletionResult]::new('--client', '--client', [CompletionResultType]::ParameterName, 'The library that reads a plain config: java, librdkafka, kafka-python, aiokafka, kafkajs, kafka-node, sarama, franz-go or kafka-go')
            [CompletionResult]::new('--client-version', '--client-version', [CompletionResultType]::ParameterName, 'The library''s version, such as 3.9.1 or 3.x [default: from the build files or the log, or else current]')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The active profiles, the strongest last [default: each in turn]')
            [CompletionResult]::new('--avro-schema', '--avro-schema', [CompletionResultType]::ParameterName, 'The Avro schema that the values were written with, framed or bare; repeat it for several versions')
            [CompletionResult]::new('--proto', '--proto', [CompletionResultType]::ParameterName, 'The .proto file that the values were written with, framed or bare')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'The message in --proto, such as shop.Payment')
            [CompletionResult]::new('--schemas', '--schemas', [CompletionResultType]::ParameterName, 'A schema registry''s export: its answer to GET /schemas, or files named by id, such as 17.avsc')
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;dupes' {
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The business key: a path in the value (order_id, data[*].id), header:NAME, @key or re:PATTERN; commas join several')
            [CompletionResult]::new('--equals', '--equals', [CompletionResultType]::ParameterName, 'Ask about this one value of the key')
            [CompletionResult]::new('--isolation', '--isolation', [CompletionResultType]::ParameterName, 'Count what a consumer with this isolation level gets')
            [CompletionResult]::new('--avro-schema', '--avro-schema', [CompletionResultType]::ParameterName, 'The Avro schema that the values were written with, framed or bare; repeat it for several versions')
            [CompletionResult]::new('--proto', '--proto', [CompletionResultType]::ParameterName, 'The .proto file that the values were written with, framed or bare')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'The message in --proto, such as shop.Payment')
            [CompletionResult]::new('--schemas', '--schemas', [CompletionResultType]::ParameterName, 'A schema registry''s export: its answer to GET /schemas, or files named by id, such as 17.avsc')
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;txns' {
            [CompletionResult]::new('--transactional-id', '--transactional-id', [CompletionResultType]::ParameterName, 'Keep to this id, and show its timeline across the coordinator, the data and offset commits')
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;producers' {
            [CompletionResult]::new('--producer-id', '--producer-id', [CompletionResultType]::ParameterName, 'Keep to this id, and show its timeline, to hold against an OutOfOrderSequence message')
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;groups' {
            [CompletionResult]::new('--group', '--group', [CompletionResultType]::ParameterName, 'Keep to this group, and show its commits and rebalances')
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;audit' {
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The business key: a field such as order_id or payload.after.id, header:NAME, @key, or a column''s name or number')
            [CompletionResult]::new('--source-topic', '--source-topic', [CompletionResultType]::ParameterName, 'The topic that holds the events')
            [CompletionResult]::new('--source-file', '--source-file', [CompletionResultType]::ParameterName, 'An export of the events, such as an outbox table')
            [CompletionResult]::new('--sink-topic', '--sink-topic', [CompletionResultType]::ParameterName, 'The topic that holds their effects')
            [CompletionResult]::new('--sink-path', '--sink-path', [CompletionResultType]::ParameterName, 'The logs of another cluster, which holds the sink topic; repeatable')
            [CompletionResult]::new('--sink-bootstrap-server', '--sink-bootstrap-server', [CompletionResultType]::ParameterName, 'The brokers of another cluster, which holds the sink topic; commas join several')
            [CompletionResult]::new('--sink-command-config', '--sink-command-config', [CompletionResultType]::ParameterName, 'The client.properties for those brokers, which never get that of --command-config')
            [CompletionResult]::new('--sink-file', '--sink-file', [CompletionResultType]::ParameterName, 'An export of their effects: a file, a pipe or a folder')
            [CompletionResult]::new('--sink-key', '--sink-key', [CompletionResultType]::ParameterName, 'The key''s field or column in the sink, where it differs')
            [CompletionResult]::new('--group', '--group', [CompletionResultType]::ParameterName, 'The consumer group that reads the source topic')
            [CompletionResult]::new('--dead-letter-topic', '--dead-letter-topic', [CompletionResultType]::ParameterName, 'A topic where the consumer parks events, if its name and headers do not say so; repeatable')
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--avro-schema', '--avro-schema', [CompletionResultType]::ParameterName, 'The Avro schema that the values were written with, framed or bare; repeat it for several versions')
            [CompletionResult]::new('--proto', '--proto', [CompletionResultType]::ParameterName, 'The .proto file that the values were written with, framed or bare')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'The message in --proto, such as shop.Payment')
            [CompletionResult]::new('--schemas', '--schemas', [CompletionResultType]::ParameterName, 'A schema registry''s export: its answer to GET /schemas, or files named by id, such as 17.avsc')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;watch' {
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The business key, as for `eos triage`')
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'Where to serve /metrics; a port alone is on loopback')
            [CompletionResult]::new('--interval', '--interval', [CompletionResultType]::ParameterName, 'How often to fetch what is new')
            [CompletionResult]::new('--window', '--window', [CompletionResultType]::ParameterName, 'How far apart two copies may lie; memory grows with it')
            [CompletionResult]::new('--allow', '--allow', [CompletionResultType]::ParameterName, 'Accept a known finding, everywhere or in a topic or glob: it is listed as allowed, and neither fails the run nor alerts; repeatable')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print what happens')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--avro-schema', '--avro-schema', [CompletionResultType]::ParameterName, 'The Avro schema that the values were written with, framed or bare; repeat it for several versions')
            [CompletionResult]::new('--proto', '--proto', [CompletionResultType]::ParameterName, 'The .proto file that the values were written with, framed or bare')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'The message in --proto, such as shop.Payment')
            [CompletionResult]::new('--schemas', '--schemas', [CompletionResultType]::ParameterName, 'A schema registry''s export: its answer to GET /schemas, or files named by id, such as 17.avsc')
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'The brokers to follow; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'The brokers to follow; commas join several')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;verify' {
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;diff' {
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;dump' {
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--at', '--at', [CompletionResultType]::ParameterName, 'Say what is at this offset, and what a read_committed consumer gets next')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the rows [default: table]')
            [CompletionResult]::new('--out', '--out', [CompletionResultType]::ParameterName, 'Where --format parquet writes; files that exist are never overwritten')
            [CompletionResult]::new('--offset', '--offset', [CompletionResultType]::ParameterName, 'Only this offset')
            [CompletionResult]::new('--from-offset', '--from-offset', [CompletionResultType]::ParameterName, 'Only from this offset on')
            [CompletionResult]::new('--to-offset', '--to-offset', [CompletionResultType]::ParameterName, 'Only up to and including this offset')
            [CompletionResult]::new('--producer-id', '--producer-id', [CompletionResultType]::ParameterName, 'Only this producer id, or -1 for none; repeatable')
            [CompletionResult]::new('--outcome', '--outcome', [CompletionResultType]::ParameterName, 'Only this outcome; repeatable')
            [CompletionResult]::new('--isolation', '--isolation', [CompletionResultType]::ParameterName, 'Only the records that such a consumer gets')
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'Show each record''s business key: a field (order_id, payload.after.id), header:NAME, @key or @key.field')
            [CompletionResult]::new('--equals', '--equals', [CompletionResultType]::ParameterName, 'Only the records whose --key is this; without --key, whose record key is')
            [CompletionResult]::new('--head', '--head', [CompletionResultType]::ParameterName, 'Only the first N rows of each partition')
            [CompletionResult]::new('--tail', '--tail', [CompletionResultType]::ParameterName, 'Only the last N rows of each partition')
            [CompletionResult]::new('--avro-schema', '--avro-schema', [CompletionResultType]::ParameterName, 'The Avro schema that the values were written with, framed or bare; repeat it for several versions')
            [CompletionResult]::new('--proto', '--proto', [CompletionResultType]::ParameterName, 'The .proto file that the values were written with, framed or bare')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'The message in --proto, such as shop.Payment')
            [CompletionResult]::new('--schemas', '--schemas', [CompletionResultType]::ParameterName, 'A schema registry''s export: its answer to GET /schemas, or files named by id, such as 17.avsc')
            [CompletionResult]::new('--files', '--files', [CompletionResultType]::ParameterName, 'The .log, .index, .timeindex, .txnindex, .snapshot and .checkpoint files to dump, in place of PATH')
            [CompletionResult]::new('--key-decoder-class', '--key-decoder-class', [CompletionResultType]::ParameterName, 'StringDecoder, IntegerDecoder, LongDecoder or DefaultDecoder, of org.apache.kafka.tools.api')
            [CompletionResult]::new('--value-decoder-class', '--value-decoder-class', [CompletionResultType]::ParameterName, 'The same for values')
            [CompletionResult]::new('--max-bytes', '--max-bytes', [CompletionResultType]::ParameterName, 'Read only the batches within this many bytes of each log''s start')
            [CompletionResult]::new('--max-message-size', '--max-message-size', [CompletionResultType]::ParameterName, 'Accepted and not needed: eos checks an index against batches of any size')
            [CompletionResult]::new('--records', '--records', [CompletionResultType]::ParameterName, 'Show records, with their keys, values and headers')
            [CompletionResult]::new('--hex', '--hex', [CompletionResultType]::ParameterName, 'Show the bytes of each batch''s header, field by field')
            [CompletionResult]::new('--payloads', '--payloads', [CompletionResultType]::ParameterName, 'Put each record''s key, value and headers into the Parquet files too')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace keys, values and header values with salted hashes')
            [CompletionResult]::new('--deep-iteration', '--deep-iteration', [CompletionResultType]::ParameterName, 'Print a line for each record')
            [CompletionResult]::new('--print-data-log', '--print-data-log', [CompletionResultType]::ParameterName, 'Print each record''s key and payload; every decoder implies it')
            [CompletionResult]::new('--skip-record-metadata', '--skip-record-metadata', [CompletionResultType]::ParameterName, 'Leave out each record''s offset, time, sizes and marker')
            [CompletionResult]::new('--offsets-decoder', '--offsets-decoder', [CompletionResultType]::ParameterName, 'Decode records of __consumer_offsets')
            [CompletionResult]::new('--transaction-log-decoder', '--transaction-log-decoder', [CompletionResultType]::ParameterName, 'Decode records of __transaction_state')
            [CompletionResult]::new('--cluster-metadata-decoder', '--cluster-metadata-decoder', [CompletionResultType]::ParameterName, 'Decode records of __cluster_metadata')
            [CompletionResult]::new('--remote-log-metadata-decoder', '--remote-log-metadata-decoder', [CompletionResultType]::ParameterName, 'Decode records of __remote_log_metadata')
            [CompletionResult]::new('--share-group-state-decoder', '--share-group-state-decoder', [CompletionResultType]::ParameterName, 'Decode records of __share_group_state')
            [CompletionResult]::new('--verify-index-only', '--verify-index-only', [CompletionResultType]::ParameterName, 'Check indexes against their segment without printing them')
            [CompletionResult]::new('--index-sanity-check', '--index-sanity-check', [CompletionResultType]::ParameterName, 'Check indexes only as a starting broker does')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;lint' {
            [CompletionResult]::new('--client', '--client', [CompletionResultType]::ParameterName, 'The library that reads a plain config: java, librdkafka, kafka-python, aiokafka, kafkajs, kafka-node, sarama, franz-go or kafka-go')
            [CompletionResult]::new('--client-version', '--client-version', [CompletionResultType]::ParameterName, 'The library''s version, such as 3.9.1 or 3.x [default: from the build files or the log, or else current]')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The active profiles, the strongest last [default: each in turn]')
            [CompletionResult]::new('--allow', '--allow', [CompletionResultType]::ParameterName, 'Leave out the findings of this rule (repeatable)')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--pedantic', '--pedantic', [CompletionResultType]::ParameterName, 'Also note defaults and habits that are often harmless')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;broker' {
            [CompletionResult]::new('--dir', '--dir', [CompletionResultType]::ParameterName, 'The log directory: new, empty, or from an earlier `eos broker` [default: a temporary one]')
            [CompletionResult]::new('--port', '--port', [CompletionResultType]::ParameterName, 'The port to listen on; 0 takes a free one [default: 9092, or a free one for COMMAND]')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'The address to listen on. There is no authentication')
            [CompletionResult]::new('--advertise', '--advertise', [CompletionResultType]::ParameterName, 'The host name that clients are told to use [default: --host]')
            [CompletionResult]::new('--set', '--set', [CompletionResultType]::ParameterName, 'A broker setting under Kafka''s name (repeatable)')
            [CompletionResult]::new('--fault', '--fault', [CompletionResultType]::ParameterName, 'A fault to inject (repeatable)')
            [CompletionResult]::new('--seed', '--seed', [CompletionResultType]::ParameterName, 'Decides which requests a fault with a chance hits')
            [CompletionResult]::new('--setup', '--setup', [CompletionResultType]::ParameterName, 'A shell command that writes the input and empties the sink. It runs first, with no faults')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'Exit with 2 if a command runs longer than this [default: 60s with --source-topic, else never]')
            [CompletionResult]::new('--stop-when-idle', '--stop-when-idle', [CompletionResultType]::ParameterName, 'For a service that never exits: send SIGTERM once it has committed all input and been idle this long')
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The business key, as for `eos audit`. Without --source-topic, triage finds duplicates by it')
            [CompletionResult]::new('--source-topic', '--source-topic', [CompletionResultType]::ParameterName, 'The topic that the service consumes')
            [CompletionResult]::new('--sink-topic', '--sink-topic', [CompletionResultType]::ParameterName, 'The topic that it writes its effects to')
            [CompletionResult]::new('--sink-command', '--sink-command', [CompletionResultType]::ParameterName, 'A shell command that prints its effects, one row each, such as psql --csv -c ''select …''')
            [CompletionResult]::new('--sink-key', '--sink-key', [CompletionResultType]::ParameterName, 'The key''s field or column in the sink, where it differs')
            [CompletionResult]::new('--group', '--group', [CompletionResultType]::ParameterName, 'The service''s consumer group [default: the one that commits offsets in the source topic]')
            [CompletionResult]::new('--dead-letter-topic', '--dead-letter-topic', [CompletionResultType]::ParameterName, 'A topic where the service parks events, if its name and headers do not say so; repeatable')
            [CompletionResult]::new('--avro-schema', '--avro-schema', [CompletionResultType]::ParameterName, 'The Avro schema that the values were written with, framed or bare; repeat it for several versions')
            [CompletionResult]::new('--proto', '--proto', [CompletionResultType]::ParameterName, 'The .proto file that the values were written with, framed or bare')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'The message in --proto, such as shop.Payment')
            [CompletionResult]::new('--schemas', '--schemas', [CompletionResultType]::ParameterName, 'A schema registry''s export: its answer to GET /schemas, or files named by id, such as 17.avsc')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit with 1 on a finding of this severity or above')
            [CompletionResult]::new('--redact', '--redact', [CompletionResultType]::ParameterName, 'Replace business keys and payloads with salted hashes')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;scenario' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'Name every scenario')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Play one scenario, and write DIR/data and DIR/truth.json')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'eos;scenario;list' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'eos;scenario;run' {
            [CompletionResult]::new('--out', '--out', [CompletionResultType]::ParameterName, 'A new or empty directory')
            [CompletionResult]::new('--seed', '--seed', [CompletionResultType]::ParameterName, 'The same seed gives the same bytes')
            [CompletionResult]::new('--transaction-version', '--transaction-version', [CompletionResultType]::ParameterName, '1 for the older transaction protocol, 2 for KIP-890''s [default: 2, and 1 for hanging-transaction]')
            [CompletionResult]::new('--delay-ms', '--delay-ms', [CompletionResultType]::ParameterName, 'How long the broker takes to respond [default: 600]')
            [CompletionResult]::new('--request-timeout-ms', '--request-timeout-ms', [CompletionResultType]::ParameterName, 'The producer''s request.timeout.ms [default: 300]')
            [CompletionResult]::new('--delivery-timeout-ms', '--delivery-timeout-ms', [CompletionResultType]::ParameterName, 'The producer''s delivery.timeout.ms [default: 120000]')
            [CompletionResult]::new('--retries', '--retries', [CompletionResultType]::ParameterName, 'The producer''s retries [default: 2]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'eos;scenario;help' {
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'Name every scenario')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Play one scenario, and write DIR/data and DIR/truth.json')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'eos;scenario;help;list' {
            break
        }
        'eos;scenario;help;run' {
            break
        }
        'eos;scenario;help;help' {
            break
        }
        'eos;files' {
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'Read from these brokers, in place of PATH; commas join several')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'A path on each line for tar -T, with the total on stderr; or JSON')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;fetch' {
            [CompletionResult]::new('--out', '--out', [CompletionResultType]::ParameterName, 'A new directory, or one that eos fetch made')
            [CompletionResult]::new('--command-config', '--command-config', [CompletionResultType]::ParameterName, 'The client.properties with TLS and SASL settings, in Java''s keys or librdkafka''s')
            [CompletionResult]::new('--schema-registry', '--schema-registry', [CompletionResultType]::ParameterName, 'Take schemas from this registry; its credentials go in --command-config as basic.auth.user.info')
            [CompletionResult]::new('--max-rate', '--max-rate', [CompletionResultType]::ParameterName, 'Fetch at most this much each second, such as 50MB')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('-b', '-b', [CompletionResultType]::ParameterName, 'The brokers to read from; commas join several')
            [CompletionResult]::new('--bootstrap-server', '--bootstrap-server', [CompletionResultType]::ParameterName, 'The brokers to read from; commas join several')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'eos;explain' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print the result')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'eos;help' {
            [CompletionResult]::new('triage', 'triage', [CompletionResultType]::ParameterValue, 'Something is wrong; what? Every check in one pass, ranked')
            [CompletionResult]::new('dupes', 'dupes', [CompletionResultType]::ParameterValue, 'Was this record written twice, and why?')
            [CompletionResult]::new('txns', 'txns', [CompletionResultType]::ParameterValue, 'Why is my read_committed consumer stuck?')
            [CompletionResult]::new('producers', 'producers', [CompletionResultType]::ParameterValue, 'Who wrote here, under which ids, epochs and sequences?')
            [CompletionResult]::new('groups', 'groups', [CompletionResultType]::ParameterValue, 'Where is each group, what is really left to read, and did it go back?')
            [CompletionResult]::new('audit', 'audit', [CompletionResultType]::ParameterValue, 'Did every event take effect exactly once downstream?')
            [CompletionResult]::new('watch', 'watch', [CompletionResultType]::ParameterValue, 'Tell me when it happens: follows a cluster, prints each finding once, and serves /metrics')
            [CompletionResult]::new('verify', 'verify', [CompletionResultType]::ParameterValue, 'Are the files sound?')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Do the replicas agree?')
            [CompletionResult]::new('dump', 'dump', [CompletionResultType]::ParameterValue, 'What is in this file? With --files, a drop-in for kafka-dump-log.sh')
            [CompletionResult]::new('lint', 'lint', [CompletionResultType]::ParameterValue, 'Is idempotence really on? Checks source code, configs and application logs')
            [CompletionResult]::new('broker', 'broker', [CompletionResultType]::ParameterValue, 'Run a mini broker that injects faults, or test a service against it')
            [CompletionResult]::new('scenario', 'scenario', [CompletionResultType]::ParameterValue, 'Reproduce a failure, and prove the fix')
            [CompletionResult]::new('files', 'files', [CompletionResultType]::ParameterValue, 'What do I need to copy?')
            [CompletionResult]::new('fetch', 'fetch', [CompletionResultType]::ParameterValue, 'Save a running cluster''s evidence before retention takes it')
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'What does this finding or exception mean, and what do I do?')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'eos;help;triage' {
            break
        }
        'eos;help;dupes' {
            break
        }
        'eos;help;txns' {
            break
        }
        'eos;help;producers' {
            break
        }
        'eos;help;groups' {
            break
        }
        'eos;help;audit' {
            break
        }
        'eos;help;watch' {
            break
        }
        'eos;help;verify' {
            break
        }
        'eos;help;diff' {
            break
        }
        'eos;help;dump' {
            break
        }
        'eos;help;lint' {
            break
        }
        'eos;help;broker' {
            break
        }
        'eos;help;scenario' {
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'Name every scenario')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Play one scenario, and write DIR/data and DIR/truth.json')
            break
        }
        'eos;help;scenario;list' {
            break
        }
        'eos;help;scenario;run' {
            break
        }
        'eos;help;files' {
            break
        }
        'eos;help;fetch' {
            break
        }
        'eos;help;explain' {
            break
        }
        'eos;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}

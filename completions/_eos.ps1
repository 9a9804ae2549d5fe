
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
            [CompletionResult]::new('verify', 'verify', [CompletionResultType]::ParameterValue, 'Are the files sound?')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Do the replicas agree?')
            [CompletionResult]::new('dump', 'dump', [CompletionResultType]::ParameterValue, 'What is in this file? With --files, a drop-in for kafka-dump-log.sh')
            [CompletionResult]::new('lint', 'lint', [CompletionResultType]::ParameterValue, 'Is idempotence really on? Checks client configs, project folders and application logs')
            [CompletionResult]::new('broker', 'broker', [CompletionResultType]::ParameterValue, 'Run a mini broker that injects faults and writes Kafka''s files')
            [CompletionResult]::new('scenario', 'scenario', [CompletionResultType]::ParameterValue, 'Reproduce a failure, and prove the fix')
            [CompletionResult]::new('files', 'files', [CompletionResultType]::ParameterValue, 'What do I need to copy?')
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'What does this finding mean, and what do I do?')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'eos;triage' {
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The business key, as for `eos dupes`. Records that lack it are compared whole')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'A client''s config, project directory or start-up log, to hold against the log; repeatable')
            [CompletionResult]::new('--client', '--client', [CompletionResultType]::ParameterName, 'The library that reads a plain config: java, librdkafka, kafka-python, aiokafka, kafkajs, sarama or franz-go')
            [CompletionResult]::new('--client-version', '--client-version', [CompletionResultType]::ParameterName, 'The library''s version, such as 3.9.1 or 3.x [default: from the build files or the log, or else current]')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The active profiles, the strongest last [default: each in turn]')
            [CompletionResult]::new('--avro-schema', '--avro-schema', [CompletionResultType]::ParameterName, 'The Avro schema that the values were written with, framed or bare; repeat it for several versions')
            [CompletionResult]::new('--proto', '--proto', [CompletionResultType]::ParameterName, 'The .proto file that the values were written with, framed or bare')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'The message in --proto, such as shop.Payment')
            [CompletionResult]::new('--schemas', '--schemas', [CompletionResultType]::ParameterName, 'A schema registry''s export: its answer to GET /schemas, or files named by id, such as 17.avsc')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
        'eos;dupes' {
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The business key: a path in the value (order_id, items[0].sku), header:NAME, @key or @key.field; commas join several')
            [CompletionResult]::new('--equals', '--equals', [CompletionResultType]::ParameterName, 'Ask about this one value of the key')
            [CompletionResult]::new('--isolation', '--isolation', [CompletionResultType]::ParameterName, 'Count what a consumer with this isolation level gets')
            [CompletionResult]::new('--avro-schema', '--avro-schema', [CompletionResultType]::ParameterName, 'The Avro schema that the values were written with, framed or bare; repeat it for several versions')
            [CompletionResult]::new('--proto', '--proto', [CompletionResultType]::ParameterName, 'The .proto file that the values were written with, framed or bare')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'The message in --proto, such as shop.Payment')
            [CompletionResult]::new('--schemas', '--schemas', [CompletionResultType]::ParameterName, 'A schema registry''s export: its answer to GET /schemas, or files named by id, such as 17.avsc')
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
            [CompletionResult]::new('--sink-file', '--sink-file', [CompletionResultType]::ParameterName, 'An export of their effects')
            [CompletionResult]::new('--sink-key', '--sink-key', [CompletionResultType]::ParameterName, 'The key''s field or column in the sink, where it differs')
            [CompletionResult]::new('--group', '--group', [CompletionResultType]::ParameterName, 'The consumer group that reads the source topic')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
        'eos;verify' {
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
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
            [CompletionResult]::new('--client', '--client', [CompletionResultType]::ParameterName, 'The library that reads a plain config: java, librdkafka, kafka-python, aiokafka, kafkajs, sarama or franz-go')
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
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The business key by which triage finds duplicates')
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
            [CompletionResult]::new('--delay-ms', '--delay-ms', [CompletionResultType]::ParameterName, 'How long the broker takes to answer [default: 600]')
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
            [CompletionResult]::new('--topic', '--topic', [CompletionResultType]::ParameterName, 'Only this topic: a name or a glob; repeatable')
            [CompletionResult]::new('--partition', '--partition', [CompletionResultType]::ParameterName, 'Only this partition; repeatable')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time; UTC unless it says otherwise')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only up to this time; a date alone includes its whole day')
            [CompletionResult]::new('--threads', '--threads', [CompletionResultType]::ParameterName, 'How many threads to use [default: one for each core]')
            [CompletionResult]::new('--temp-dir', '--temp-dir', [CompletionResultType]::ParameterName, 'Where to unpack archives, and to spill what does not fit in memory [default: the system''s temporary directory]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'A path on each line for tar -T, with the total on stderr; or JSON')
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
            [CompletionResult]::new('verify', 'verify', [CompletionResultType]::ParameterValue, 'Are the files sound?')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Do the replicas agree?')
            [CompletionResult]::new('dump', 'dump', [CompletionResultType]::ParameterValue, 'What is in this file? With --files, a drop-in for kafka-dump-log.sh')
            [CompletionResult]::new('lint', 'lint', [CompletionResultType]::ParameterValue, 'Is idempotence really on? Checks client configs, project folders and application logs')
            [CompletionResult]::new('broker', 'broker', [CompletionResultType]::ParameterValue, 'Run a mini broker that injects faults and writes Kafka''s files')
            [CompletionResult]::new('scenario', 'scenario', [CompletionResultType]::ParameterValue, 'Reproduce a failure, and prove the fix')
            [CompletionResult]::new('files', 'files', [CompletionResultType]::ParameterValue, 'What do I need to copy?')
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'What does this finding mean, and what do I do?')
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

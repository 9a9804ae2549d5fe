// The client of pipeline.py, on franz-go.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func write(ctx context.Context, client *kgo.Client, prefix string, end kgo.TransactionEndTry) {
	check(client.BeginTransaction())
	for number := range 10 {
		record := &kgo.Record{Topic: "in", Value: fmt.Appendf(nil, "%s%d", prefix, number)}
		check(client.ProduceSync(ctx, record).FirstErr())
	}
	check(client.EndTransaction(ctx, end))
}

func copyRecord(ctx context.Context, session *kgo.GroupTransactSession, record *kgo.Record) {
	check(session.Begin())
	check(session.ProduceSync(ctx, &kgo.Record{Topic: "out", Value: record.Value}).FirstErr())
	committed, err := session.End(ctx, kgo.TryCommit)
	check(err)
	if !committed {
		log.Fatal("the transaction was aborted")
	}
	fmt.Println(string(record.Value))
}

func main() {
	ctx := context.Background()
	options := []kgo.Opt{kgo.SeedBrokers(os.Args[1]), kgo.TransactionalID("copier-1"), kgo.AllowAutoTopicCreation()}
	client, err := kgo.NewClient(options...)
	check(err)
	write(ctx, client, "a", kgo.TryAbort)
	write(ctx, client, "c", kgo.TryCommit)
	client.Close()

	options = append(options, kgo.ConsumerGroup("copier"), kgo.ConsumeTopics("in"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	session, err := kgo.NewGroupTransactSession(options...)
	check(err)
	defer session.Close()
	for copied := 0; copied < 10; {
		fetches := session.PollRecords(ctx, 1)
		check(fetches.Err())
		for _, record := range fetches.Records() {
			copyRecord(ctx, session, record)
			copied++
		}
	}
}

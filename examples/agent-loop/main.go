// Agent-loop answers a question with a model behind any OpenAI-compatible endpoint, and the namespace's Tools.
//
//	OPENAI_API_KEY=... agent-loop -base-url URL -model NAME "Which product sells best?"
//
// The key stays in this process. A call carries only what the model wrote.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/toolcell/toolcell/pkg/client"
)

const maxTurns = 10

func main() {
	baseURL := flag.String("base-url", "", "the endpoint, up to and including /v1 (required)")
	name := flag.String("model", "", "the model's name (required)")
	flag.Parse()
	if *baseURL == "" || *name == "" || flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: agent-loop -base-url URL -model NAME QUESTION")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	answer, err := ask(ctx, model{*baseURL, *name, os.Getenv("OPENAI_API_KEY")}, flag.Arg(0))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(answer)
}

func ask(ctx context.Context, m model, question string) (string, error) {
	cell, err := client.FromEnvironment()
	if err != nil {
		return "", err
	}
	tools, err := listTools(ctx, cell)
	if err != nil {
		return "", err
	}
	messages := []any{object{"role": "user", "content": question}}
	for range maxTurns {
		message, err := m.complete(ctx, messages, tools.offers)
		if err != nil {
			return "", err
		}
		if len(message.ToolCalls) == 0 {
			return message.Content, nil
		}
		messages = append(messages, message.raw)
		for _, call := range message.ToolCalls {
			outcome, err := tools.run(ctx, call.Function.Name, json.RawMessage(call.Function.Arguments))
			if err != nil {
				return "", err
			}
			messages = append(messages, object{"role": "tool", "tool_call_id": call.ID, "content": outcome})
		}
	}
	return "", fmt.Errorf("no answer after %d turns", maxTurns)
}

// Agent-loop answers a question with a model behind any OpenAI-compatible endpoint, and the namespace's Tools.
//
//	OPENAI_API_KEY=... agent-loop -base-url URL -model NAME "Which product sells best?"
//
// The key stays in this process. A call carries only what the model wrote.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/toolcell/toolcell/pkg/client"
)

const maxTurns = 10

func main() {
	baseURL := flag.String("base-url", "", "the endpoint, up to and including /v1 (required)")
	model := flag.String("model", "", "the model's name (required)")
	flag.Parse()
	if *baseURL == "" || *model == "" || flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: agent-loop -base-url URL -model NAME QUESTION")
		os.Exit(2)
	}
	// Unlike openai.NewClient, the service has no default host to send the key to.
	chat := openai.NewChatCompletionService(option.WithBaseURL(*baseURL), option.WithAPIKey(os.Getenv("OPENAI_API_KEY")))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	answer, err := ask(ctx, &chat, *model, flag.Arg(0))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(answer)
}

func ask(ctx context.Context, chat *openai.ChatCompletionService, model, question string) (string, error) {
	cell, err := client.FromEnvironment()
	if err != nil {
		return "", err
	}
	tools, err := listTools(ctx, cell)
	if err != nil {
		return "", err
	}
	request := openai.ChatCompletionNewParams{
		Model: model, Tools: tools.offers, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)},
	}
	for range maxTurns {
		completion, err := chat.New(ctx, request)
		if err != nil {
			return "", err
		}
		if len(completion.Choices) == 0 {
			return "", errors.New("the model gave no answer")
		}
		message := completion.Choices[0].Message
		if len(message.ToolCalls) == 0 {
			return message.Content, nil
		}
		request.Messages = append(request.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			reply, err := tools.run(ctx, call.Function.Name, json.RawMessage(call.Function.Arguments))
			if err != nil {
				return "", err
			}
			request.Messages = append(request.Messages, openai.ToolMessage(reply, call.ID))
		}
	}
	return "", fmt.Errorf("no answer after %d turns", maxTurns)
}

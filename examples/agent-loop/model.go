package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// model is the chat completions endpoint of an OpenAI-compatible API.
type model struct{ baseURL, name, key string }

type object = map[string]any

// reply is a message of the model's.
type reply struct {
	Content   string
	ToolCalls []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
	// raw goes back as it came, since some endpoints need fields of their own again.
	raw json.RawMessage
}

func (m model) complete(ctx context.Context, messages []any, tools []object) (r reply, _ error) {
	body, err := json.Marshal(object{"model": m.name, "messages": messages, "tools": tools})
	if err != nil {
		return r, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(m.baseURL, "/")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return r, err
	}
	request.Header.Set("Content-Type", "application/json")
	if m.key != "" {
		request.Header.Set("Authorization", "Bearer "+m.key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 1000)) // The status says enough without it.
		return r, fmt.Errorf("the model's endpoint answered %s: %s", response.Status, why)
	}

	var completion struct {
		Choices []struct{ Message json.RawMessage }
	}
	if err := json.NewDecoder(response.Body).Decode(&completion); err != nil {
		return r, fmt.Errorf("reading the model's answer: %w", err)
	}
	if len(completion.Choices) == 0 {
		return r, errors.New("the model gave no answer")
	}
	r.raw = completion.Choices[0].Message
	err = json.Unmarshal(r.raw, &r)
	return r, err
}

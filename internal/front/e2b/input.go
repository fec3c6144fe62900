package e2b

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/pkg/client"
)

// inputPerCall fits a call's stdin as base64, beside its command.
const inputPerCall = v1alpha1.MaxCallBytes * 2 / 3

type input struct {
	Input struct {
		Stdin []byte `json:"stdin"`
		PTY   []byte `json:"pty"`
	} `json:"input"`
}

type inputRequest struct {
	selector
	input
}

func (a *API) sendInput(ctx context.Context, request *inputRequest) (*empty, error) {
	if request.Input.PTY != nil {
		return nil, errTerminals
	}
	if err := checkTakesInput(ctx, request.Process.PID); err != nil {
		return nil, err
	}
	for part := range slices.Chunk(request.Input.Stdin, inputPerCall) {
		call := client.Call{Command: []string{wire.Runner, wire.SendInputRole, fmt.Sprint(request.Process.PID)}, Stdin: base64.StdEncoding.EncodeToString(part)}
		if _, err := a.runStep(ctx, "input", call); err != nil {
			return nil, err
		}
	}
	return &empty{}, nil
}

// inputEvent is a message of a stream of input. One with neither field keeps the stream alive.
type inputEvent struct {
	Start *selector `json:"start"`
	Data  *input    `json:"data"`
}

func (a *API) streamInput(ctx context.Context, next func() (*inputEvent, error)) error {
	var target selector
	for {
		event, err := next()
		switch {
		case event == nil:
			return err
		case event.Start != nil:
			target = *event.Start
			err = checkTakesInput(ctx, target.Process.PID)
		case event.Data != nil:
			// Each message is a request of its own to the history, since a stream can last for hours.
			message, done := context.WithCancel(ctx)
			_, err = a.sendInput(message, &inputRequest{target, *event.Data})
			done()
		}
		if err != nil {
			return err
		}
	}
}

func (a *API) closeInput(ctx context.Context, request *selector) (*empty, error) {
	if err := checkTakesInput(ctx, request.Process.PID); err != nil {
		return nil, err
	}
	_, err := a.runStep(ctx, "input", client.Call{Command: []string{wire.Runner, wire.CloseInputRole, fmt.Sprint(request.Process.PID)}})
	return &empty{}, err
}

func checkTakesInput(ctx context.Context, pid uint32) error {
	command, err := sandboxOf(ctx).runningCommand(ctx, pid)
	if err == nil && !takesInput(&command.Spec.Call) {
		return badRequest("the command with pid %d takes no input; start it with stdin: true", pid)
	}
	return err
}

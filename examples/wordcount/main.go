// Wordcount is an example tool: a static program that needs no shell and no root.
// It reads {"text": "..."} on stdin and prints {"words": N}.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

func main() {
	if err := count(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintf(os.Stderr, "wordcount: %v\n", err)
		os.Exit(1)
	}
}

func count(in io.Reader, out io.Writer) error {
	var call struct {
		Text *string `json:"text"`
	}
	if err := json.NewDecoder(in).Decode(&call); err != nil {
		return fmt.Errorf(`send {"text": "..."} on stdin: %w`, err)
	}
	if call.Text == nil {
		return errors.New(`the input has no "text"`)
	}
	_, err := fmt.Fprintf(out, "{\"words\": %d}\n", len(strings.Fields(*call.Text)))
	return err
}

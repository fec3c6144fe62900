package declared_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/toolcell/toolcell/internal/protocol/declared"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const text = "what was declared"

func contentOf(source io.Reader) *declared.Content {
	return declared.NewContent(int64(len(text)), wire.Sum([]byte(text)), source.Read)
}

func TestDeclaredContentIsReadAsItIs(t *testing.T) {
	for _, source := range []io.Reader{strings.NewReader(text), iotest.DataErrReader(strings.NewReader(text))} {
		content := contentOf(source)
		if got, err := io.ReadAll(content); string(got) != text || err != nil || content.Failure() != nil {
			t.Errorf("got %q, %v, and the failure %v", got, err, content.Failure())
		}
	}
}

func TestOtherContentNeverEndsWell(t *testing.T) {
	broken := fmt.Errorf("the connection broke: %w", io.EOF)
	for want, source := range map[string]io.Reader{
		"has 4 bytes, and 17 were declared": strings.NewReader(text[:4]),
		"longer than the 17 bytes":          strings.NewReader(text + "!"),
		"the content's sha256 is":           strings.NewReader(strings.ToUpper(text)),
		broken.Error():                      io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken)),
	} {
		content := contentOf(source)
		_, err := io.ReadAll(content)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
		if _, again := content.Read(make([]byte, 1)); !errors.Is(again, err) || !errors.Is(content.Failure(), err) {
			t.Errorf("after %q, a read gave %v, and the failure is %v", err, again, content.Failure())
		}
	}
}

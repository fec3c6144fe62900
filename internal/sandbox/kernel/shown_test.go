package kernel_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/kernel"
)

func FuzzNoDriverGetsPastTheLimits(f *testing.F) {
	f.Add([]byte(`{"display": {"text": "NDI=", "mediaType": "image/png", "size": 3, "data": "cG5n"}}`), uint8(200), uint16(50))
	f.Add([]byte(`{"display": {"result": true, "text": "NDI=", "mediaType": "../x", "size": -1}}`+"\n"+`{"omitted": true}`), uint8(3), uint16(1))
	f.Add([]byte(`{"error": {"name": "`+strings.Repeat("E", 9000)+`"}}`+"\n"+`{"display": {}}`), uint8(255), uint16(9))
	f.Fuzz(func(t *testing.T, lines []byte, repeats uint8, limit uint16) {
		var displays, errors, sent int64
		shown := kernel.NewShown(int64(limit), func(frame wire.Frame) {
			if e := frame.Error; e != nil {
				if errors++; *e != e.Bounded() {
					t.Errorf("the error is not bounded: %+v", e)
				}
				return
			}
			d := frame.Display
			if displays, sent = displays+1, sent+d.Bytes(); (d.MediaType == "") != (d.Size == 0) || (len(d.Data) > 0 && int64(len(d.Data)) != d.Size) {
				t.Errorf("the display contradicts itself: %+v", d)
			}
		})
		for message := range kernel.Messages(bytes.NewReader(bytes.Repeat(append(lines, '\n'), int(repeats))), int64(limit)) {
			shown.Add(message)
		}
		var end wire.End
		shown.Finish(&end)
		if displays > wire.MaxDisplays+1 || errors > 1 || sent > 3*int64(limit)+wire.MaxDisplays<<10 || end.Displays < displays {
			t.Errorf("%d displays of %d bytes and %d errors were sent, and %d displays counted", displays, sent, errors, end.Displays)
		}
	})
}

func TestACallWithoutAScriptReplacesTheDriverByPlainPython(t *testing.T) {
	driver, err := kernel.Install(t.TempDir(), []string{"python3", "-u"}, 1)
	must(t, err)
	argv := []string{"python3", "-u", "-m", "pytest"}
	if order := driver.OrderFor(argv, false, nil); !order.Exec || order.KeepChannel || !slices.Equal(order.Argv, argv) {
		t.Errorf("got %+v", order)
	}
}

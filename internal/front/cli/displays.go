package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

var extensions = map[string]string{
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/svg+xml": ".svg", "text/html": ".html",
	"text/markdown": ".md", "text/latex": ".tex", "application/json": ".json", "application/pdf": ".pdf",
}

// printDisplays prints the text of each, on lines of its own.
func printDisplays(to *output, displays []v1alpha1.Display) error {
	for _, display := range displays {
		to.endLine()
		if _, err := io.WriteString(to, strings.TrimSuffix(client.ReadableText(display), "\n")+"\n"); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) reportCutDisplays(r *client.Result) {
	if omitted := r.Status.DisplaysOmitted; omitted > 0 {
		a.say("%d more displays are not in the result; show fewer", omitted)
	}
	if slices.ContainsFunc(r.Status.Displays, func(d v1alpha1.Display) bool { return d.Truncated }) {
		a.say("the text of a display was cut; %s", r.AdviceForDisplays())
	}
}

func displayLabel(index int, display v1alpha1.Display) string {
	label := fmt.Sprint("Display ", index+1)
	if display.Result {
		label = "Result"
	}
	switch {
	case display.MediaType == "":
		return label
	case display.Kept():
		return fmt.Sprintf("%s (%s, %d bytes)", label, oneLine(display.MediaType), display.Size)
	}
	return fmt.Sprintf("%s (%s, %d bytes, not kept)", label, oneLine(display.MediaType), display.Size)
}

// cellFiles are a cell's displays, each in its richest form, and its traceback, under names that no output file has:
// neither one that is listed, nor one that is saved.
func cellFiles(s *v1alpha1.ToolExecutionStatus, saved []string) (files []v1alpha1.OutputFile) {
	taken := slices.Clone(saved)
	for _, f := range s.Files {
		taken = append(taken, f.Name)
	}
	add := func(name string, size int64, content []byte) {
		for slices.ContainsFunc(taken, func(other string) bool { return strings.HasPrefix(other+"/", name+"/") }) {
			name = "cell-" + name
		}
		files = append(files, v1alpha1.OutputFile{Name: name, Size: size, Base64: content})
	}
	for i, display := range s.Displays {
		if stem := fmt.Sprint("display-", i+1); display.MediaType == "" {
			add(stem+".txt", int64(len(display.Text)), []byte(display.Text))
		} else {
			add(stem+cmp.Or(extensions[display.MediaType], ".bin"), display.Size, display.Base64)
		}
	}
	if s.Error != nil {
		add("error.txt", int64(len(s.Error.Traceback)), []byte(s.Error.Traceback))
	}
	return files
}

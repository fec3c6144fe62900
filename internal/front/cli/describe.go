package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

func (a *app) describeCommand() *cobra.Command {
	var output format
	var saveTo string
	cmd := &cobra.Command{
		Use: "describe NAME", Short: "Show an execution's result",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeExecutions,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			result, err := c.Get(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if output != "" {
				err = output.printExecution(a.out, result)
			} else {
				err = describe(a.out, result)
			}
			if err != nil || saveTo == "" {
				return err
			}
			if !result.Status.Finished() {
				return fmt.Errorf("%s has no files before it finishes; wait with kubectl toolcell logs -f %[1]s", result.Name)
			}
			if err := makeFolder(saveTo); err != nil {
				return err
			}
			if saved := a.saveFiles(cmd.Context(), saveTo, result); cmd.Context().Err() != nil {
				return exitCode(exitInterrupted)
			} else if !saved {
				return exitCode(exitFailure)
			}
			return nil
		},
	}
	output.addFlag(cmd)
	cmd.Flags().StringVar(&saveTo, "save", "", "Save the output files and displays in this folder")
	return cmd
}

func describe(to io.Writer, r *client.Result) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(label, format string, args ...any) {
		fmt.Fprintf(table, "%s:\t%s\n", label, oneLine(fmt.Sprintf(format, args...)))
	}
	s := &r.Status
	row("Name", "%s", r.Name)
	if tool := r.Spec.ToolRef; tool != nil {
		row("Tool", "%s", tool.Name)
	} else if sandbox := r.Spec.Sandbox; sandbox != nil {
		row("Image", "%s", sandbox.Image)
		row("Command", "%q", sandbox.Command)
	}
	if s.Caller != "" {
		row("Caller", "%s", s.Caller)
	}
	if session := r.Spec.SessionRef; session != nil {
		row("Session", "%s", session.Name)
	}
	if command := r.Spec.Call.Command; len(command) > 0 {
		row("Command", "%q", command)
	}
	if folder := r.Spec.Call.WorkingDir; folder != "" {
		row("Directory", "%s", folder)
	}
	row("Phase", "%s", cmp.Or(string(s.Phase), "not taken up by a manager"))
	if s.Reason != "" {
		row("Reason", "%s", outcome(s.Reason, s.Message))
	}
	if lost := r.AdviceForState(); lost != "" {
		row("State", "%s", lost)
	}
	if s.ExitCode != nil {
		row("Exit code", "%d", *s.ExitCode)
	}
	if r.SafeToRetry() {
		row("Started", "no, so a retry is safe")
	} else if s.StartTime != nil {
		row("Started", "%s", s.StartTime.Format(time.RFC3339))
	}
	if u := s.Usage; u != nil {
		row("Usage", "%s", describeUsage(*u))
	}
	if p := s.Receipt; p != nil {
		limits := fmt.Sprintf("%d s, CPU %s, memory %s, output %s", p.TimeoutSeconds, p.Limits.CPU, p.Limits.Memory, p.Limits.Output)
		if p.Limits.Disk != "" {
			limits += ", disk " + string(p.Limits.Disk)
		}
		row("Limits", "%s", limits)
		row("Pod", "%s on %s (%s, %s)", p.PodName, p.NodeName, p.Start, p.Network)
	}
	for _, e := range s.Egress {
		row("Egress", "%s", describeEgress(e))
	}
	if s.EgressOmitted > 0 {
		row("Egress", "%d more requests", s.EgressOmitted)
	}
	for _, upload := range s.Uploads {
		row("Upload", "%s", upload.Name)
	}
	for _, f := range s.Files {
		row("File", "%s (%s)", f.Name, describeFile(f))
	}
	missing := r.FilesMissing()
	if stored := s.FilesOmitted - missing; stored > 0 {
		row("File", "%d more (stored)", stored)
	}
	if missing > 0 {
		row("File", "%d more", missing)
	}
	if s.StdoutURL != "" || s.StderrURL != "" {
		row("Whole output", "kubectl toolcell logs --whole %s", r.Name)
	}
	if s.Error != nil {
		row("Error", "%s: %s", s.Error.Name, s.Error.Value)
	}
	if s.DisplaysOmitted > 0 {
		row("Displays", "%d more", s.DisplaysOmitted)
	}
	table.Flush()
	streams := streamsWithGaps(r)
	describeStream(&text, "Stdout", streams[client.Stdout])
	describeStream(&text, "Stderr", streams[client.Stderr])
	for i, display := range s.Displays {
		describeStream(&text, displayLabel(i, display), cmp.Or(display.Text, " "))
	}
	_, err := io.WriteString(to, text.String())
	return err
}

func describeEgress(e v1alpha1.Egress) string {
	requests := fmt.Sprint(e.Requests, " requests")
	if e.Cut > 0 {
		requests += fmt.Sprintf(" (%d cut)", e.Cut)
	}
	return fmt.Sprintf("%s %s: %s, %d bytes sent, %d received", e.Decision, client.EgressTarget(e), requests, e.BytesSent, e.BytesReceived)
}

func describeFile(f v1alpha1.OutputFile) string {
	size := fmt.Sprint(f.Size, " bytes")
	switch {
	case f.Kept():
		return size
	case f.Available():
		return size + ", stored"
	case f.NotStored != "":
		return size + ", not kept: " + string(f.NotStored)
	}
	return size + ", not kept"
}

// streamsWithGaps returns what a status holds of each stream, with a line in place of what it does not.
func streamsWithGaps(r *client.Result) map[client.Stream]string {
	streams, cursor := map[client.Stream]string{}, client.Cursor{SkipAhead: true}
	for _, chunk := range cursor.Advance(r) {
		if chunk.Missed > 0 {
			streams[chunk.Stream] += fmt.Sprintf("\n[%d bytes left out]\n", chunk.Missed)
		}
		streams[chunk.Stream] += string(chunk.Data)
	}
	return streams
}

// describeStream indents a stream, so that none of its lines passes for a field.
func describeStream(to *strings.Builder, label, text string) {
	if text != "" {
		text = harmless(strings.TrimSuffix(text, "\n"), "\n\t")
		fmt.Fprintf(to, "%s:\n  %s\n", label, strings.ReplaceAll(text, "\n", "\n  "))
	}
}

func describeUsage(u v1alpha1.Usage) string {
	text := fmt.Sprintf("%d ms, %d ms of CPU", u.DurationMillis, u.CPUMillis)
	if u.PeakMemoryBytes > 0 {
		text += fmt.Sprintf(", %.1f MiB of memory", float64(u.PeakMemoryBytes)/(1<<20))
	}
	if u.Incomplete {
		return "at least " + text
	}
	return text
}

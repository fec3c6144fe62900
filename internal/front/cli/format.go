package cli

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// format is the value of -o. It is empty for output that people read.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "string" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("use json or yaml")
	}
	*f = format(value)
	return nil
}

func (f *format) addFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Print the object, as json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *format) print(to io.Writer, kind string, object runtime.Object) (err error) {
	// Decoding drops the kind.
	object.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	var text strings.Builder
	if err := (&printers.OmitManagedFieldsPrinter{Delegate: &printers.JSONPrinter{}}).PrintObj(object, &text); err != nil {
		return err
	}
	// JSON leaves some characters raw that the YAML reader refuses, and a tool can print any.
	encoded := []byte(notYAML.Replace(harmless(text.String(), "\n")))
	if *f == "yaml" {
		if encoded, err = yaml.JSONToYAML(encoded); err != nil {
			return err
		}
	}
	_, err = to.Write(encoded)
	return err
}

var notYAML = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

func (f *format) printExecution(to io.Writer, r *client.Result) error {
	return f.print(to, "ToolExecution", &r.ToolExecution)
}

package main

import (
	"flag"
	"io"
	"strings"
	"testing"
)

func TestFlags(t *testing.T) {
	for args, want := range map[string]struct {
		capacity int64
		refusal  string
	}{
		"":                                {capacity: 16 << 30},
		"--capacity=100Mi":                {capacity: 100 << 20},
		"--bucket=b":                      {capacity: 0},
		"--bucket=b --capacity=5000":      {capacity: 5000},
		"--capacity=0":                    {refusal: "positive number"},
		"--capacity=1G":                   {refusal: "Ki, Mi, Gi or Ti"},
		"--capacity=9000000Ti":            {refusal: "positive number"},
		"--bucket-endpoint=http://a.test": {refusal: "need --bucket"},
		"--stall-timeout=0":               {refusal: "from 1s to 1m"},
		"--bucket-abandon-after=1s":       {refusal: "at least --stall-timeout"},
		"--max-connections=1":             {refusal: "at least 2"},
	} {
		var o options
		flags := flag.NewFlagSet("store", flag.ContinueOnError)
		flags.SetOutput(io.Discard)
		o.define(flags)
		err := flags.Parse(strings.Fields(args))
		if err == nil {
			err = o.complete()
		}
		if (err != nil) != (want.refusal != "") || err != nil && !strings.Contains(err.Error(), want.refusal) || err == nil && o.limits.Capacity != want.capacity {
			t.Errorf("%q gave the capacity %d and the error %v, want %+v", args, o.limits.Capacity, err, want)
		}
	}
}

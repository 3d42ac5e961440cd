// Command converge-formatter-slowest is a formatter plugin that lists the five
// slowest actions of a run or a fleet. With it on PATH, run
// "converge apply -F slowest".
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

const listed = 5

func main() {
	if err := report(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func report(in io.Reader, out io.Writer) error {
	var ended []events.Event
	for stream := json.NewDecoder(in); stream.More(); {
		var e events.Event
		if err := stream.Decode(&e); err != nil {
			return err
		}
		if e.Kind == events.RunStarted && e.Version != events.Version {
			return fmt.Errorf("cannot read version %d of the stream", e.Version)
		}
		// Only the event that ends an action has both.
		if e.Resource != "" && e.Seconds > 0 {
			ended = append(ended, e)
			slices.SortStableFunc(ended, func(a, b events.Event) int { return cmp.Compare(b.Seconds, a.Seconds) })
			ended = ended[:min(len(ended), listed)]
		}
	}
	for _, e := range ended {
		name := e.Resource + " " + e.Action
		if e.Node != "" {
			name += " on " + e.Node
		}
		// A name may hold escape sequences.
		if _, err := fmt.Fprintf(out, "%7.3fs  %s\n", e.Seconds, format.Printable(name)); err != nil {
			return err
		}
	}
	return nil
}

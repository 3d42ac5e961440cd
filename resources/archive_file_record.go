package resources

import (
	"slices"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/providers/archive"
)

const extractionRecords = "archive_file"

// extractions is the record of one destination. An extraction leaves it before
// it is done again or overwritten, and enters it once it is whole and synced.
type extractions struct {
	MadeDestination bool         `json:"made_destination"`
	Done            []extraction `json:"done"`
}

type extraction struct {
	Archive string `json:"archive"`
	Strip   int    `json:"strip_components"`
	SHA256  string `json:"sha256"`
	// Stamp spares reading an archive that has not been written to since.
	Stamp    string           `json:"stamp"`
	Manifest archive.Manifest `json:"manifest"`
}

func loadExtractions(h *host.Reader, destination host.Info) (extractions, error) {
	if !destination.Exists() {
		return extractions{MadeDestination: true}, nil
	}
	record, _, err := host.LoadRecord[extractions](h, extractionRecords, destination.Path)
	return record, err
}

func (e extractions) find(path string, strip int) (extraction, bool) {
	for _, done := range e.Done {
		if done.Archive == path && done.Strip == strip {
			return done, true
		}
	}
	return extraction{}, false
}

func (e extractions) without(undone func(extraction) bool) extractions {
	e.Done = slices.DeleteFunc(slices.Clone(e.Done), undone)
	return e
}

func (e extractions) with(done extraction) extractions {
	e.Done = append(slices.Clip(e.Done), done)
	return e
}

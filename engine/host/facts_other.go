//go:build !linux

package host

import "errors"

func readDiskUsage(string) (diskUsage, error) { return diskUsage{}, errors.ErrUnsupported }

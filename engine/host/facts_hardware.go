package host

import (
	"cmp"
	"io/fs"
	"runtime"
	"strconv"
	"strings"
)

type cpuFact struct {
	Total     int      `json:"total"`
	Real      *int     `json:"real"`
	Cores     *int     `json:"cores"`
	ModelName factText `json:"model_name"`
	VendorID  factText `json:"vendor_id"`
	Family    factText `json:"family"`
	Model     factText `json:"model"`
	MHz       factText `json:"mhz"`
	Flags     []string `json:"flags"`
}

// cpuCore identifies a physical core.
type cpuCore struct{ socket, id string }

func (s *factSources) cpu() cpuFact {
	cpu := cpuFact{Flags: []string{}}
	cores := map[cpuCore]bool{}
	for block := range strings.SplitSeq(s.read("proc/cpuinfo"), "\n\n") {
		fields := colonFields(block)
		if cmp.Or(fields["processor"], fields["cpu number"]) == "" { // The second is s390's.
			continue
		}
		if cpu.Total++; cpu.Total == 1 {
			cpu.ModelName = factText(cmp.Or(fields["model name"], fields["cpu"])) // The second is POWER's.
			cpu.VendorID, cpu.MHz = factText(fields["vendor_id"]), factText(fields["cpu MHz"])
			cpu.Family, cpu.Model = factText(fields["cpu family"]), factText(fields["model"])
			cpu.Flags = strings.Fields(cmp.Or(fields["flags"], fields["Features"]))
		}
		if socket := fields["physical id"]; socket != "" {
			cores[cpuCore{socket, fields["core id"]}] = true
		}
	}
	if len(cores) == 0 {
		cores = s.cpuTopology()
	}
	if len(cores) > 0 {
		sockets := map[string]bool{}
		for core := range cores {
			sockets[core.socket] = true
		}
		cpu.Real, cpu.Cores = new(len(sockets)), new(len(cores))
	}
	cpu.Total = cmp.Or(cpu.Total, runtime.NumCPU())
	return cpu
}

// cpuTopology is for the architectures whose cpuinfo has none. It tells cores
// apart by their threads, since ARM repeats core ids in each cluster.
func (s *factSources) cpuTopology() map[cpuCore]bool {
	cores := map[cpuCore]bool{}
	dirs, _ := fs.Glob(s.root, "sys/devices/system/cpu/cpu[0-9]*/topology")
	for _, dir := range dirs {
		cores[cpuCore{s.read(dir + "/physical_package_id"), s.read(dir + "/thread_siblings_list")}] = true
	}
	return cores
}

type memoryFact struct {
	Total      factText `json:"total"`
	TotalBytes int64    `json:"total_bytes"`
	Free       factText `json:"free"`
	Available  factText `json:"available"`
	Buffers    factText `json:"buffers"`
	Cached     factText `json:"cached"`
	Swap       swapFact `json:"swap"`
}

type swapFact struct {
	Total  factText `json:"total"`
	Free   factText `json:"free"`
	Cached factText `json:"cached"`
}

func (s *factSources) memory() *memoryFact {
	fields := colonFields(s.read("proc/meminfo"))
	kilobytes, err := strconv.ParseInt(strings.TrimSuffix(fields["MemTotal"], " kB"), 10, 64)
	if err != nil {
		return nil
	}
	size := func(name string) factText { return factText(strings.ReplaceAll(fields[name], " ", "")) }
	return &memoryFact{
		Total: size("MemTotal"), TotalBytes: kilobytes << 10, Free: size("MemFree"), Available: size("MemAvailable"),
		Buffers: size("Buffers"), Cached: size("Cached"),
		Swap: swapFact{Total: size("SwapTotal"), Free: size("SwapFree"), Cached: size("SwapCached")},
	}
}

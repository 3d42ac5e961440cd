package host

import (
	"cmp"
	"regexp"
	"strings"
)

type platformFacts struct {
	name, family, version factText
	release               *osReleaseFact
	lsb                   *lsbFact
}

type osReleaseFact struct {
	ID              factText `json:"id"`
	IDLike          []string `json:"id_like"`
	Name            factText `json:"name"`
	PrettyName      factText `json:"pretty_name"`
	Version         factText `json:"version"`
	VersionID       factText `json:"version_id"`
	VersionCodename factText `json:"version_codename"`
	UbuntuCodename  factText `json:"ubuntu_codename"`
	Variant         factText `json:"variant"`
	VariantID       factText `json:"variant_id"`
	BuildID         factText `json:"build_id"`
	PlatformID      factText `json:"platform_id"`
	CPEName         factText `json:"cpe_name"`
}

type lsbFact struct {
	ID          factText `json:"id"`
	Release     factText `json:"release"`
	Codename    factText `json:"codename"`
	Description factText `json:"description"`
}

func (s *factSources) platform() platformFacts {
	if s.os == "darwin" {
		plist := s.read("System/Library/CoreServices/SystemVersion.plist")
		return platformFacts{name: "mac_os_x", family: "mac_os_x", version: firstSubmatch(`>ProductVersion</key>\s*<string>([^<]+)`, plist)}
	}
	vars := parseOSRelease(cmp.Or(s.read("etc/os-release"), s.read("usr/lib/os-release")))
	if len(vars) == 0 {
		return platformFacts{}
	}
	release := &osReleaseFact{
		ID: vars["ID"], IDLike: strings.Fields(string(vars["ID_LIKE"])), Name: vars["NAME"], PrettyName: vars["PRETTY_NAME"],
		Version: vars["VERSION"], VersionID: vars["VERSION_ID"], VersionCodename: vars["VERSION_CODENAME"],
		UbuntuCodename: vars["UBUNTU_CODENAME"], Variant: vars["VARIANT"], VariantID: vars["VARIANT_ID"],
		BuildID: vars["BUILD_ID"], PlatformID: vars["PLATFORM_ID"], CPEName: vars["CPE_NAME"],
	}
	id := strings.ToLower(string(cmp.Or(release.ID, "linux")))
	return platformFacts{
		name: platformName(id), family: platformFamily(id, release.IDLike), version: s.platformVersion(id, release.VersionID),
		release: release, lsb: lsbOf(id, vars),
	}
}

// parseOSRelease reads the shell assignments of os-release(5).
func parseOSRelease(text string) map[string]factText {
	unescape := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")
	vars := map[string]factText{}
	for line := range strings.Lines(text) {
		key, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		if !ok || strings.HasPrefix(key, "#") {
			continue
		}
		last := len(value) - 1
		switch {
		case last > 0 && value[0] == '\'' && value[last] == '\'':
			value = value[1:last]
		case last > 0 && value[0] == '"' && value[last] == '"':
			value = unescape.Replace(value[1:last])
		}
		vars[key] = factText(value)
	}
	return vars
}

// platformName returns Ohai's name for an ID of os-release.
func platformName(id string) factText {
	return cmp.Or(map[string]factText{
		"rhel": "redhat", "ol": "oracle", "amzn": "amazon", "alinux": "alibabalinux", "xenenterprise": "xenserver",
		"sles": "suse", "sles_sap": "suse", "opensuse-leap": "opensuseleap", "archarm": "arch", "cumulus-linux": "cumulus",
	}[id], factText(id))
}

// platformFamily goes by the ID and then by ID_LIKE, closest relative first. A
// distribution with no known relative is its own family.
func platformFamily(id string, like []string) factText {
	for _, relative := range append([]string{id}, like...) {
		switch relative {
		case "debian", "ubuntu":
			return "debian"
		case "rhel", "centos", "ol", "rocky", "almalinux":
			return "rhel"
		case "suse", "opensuse", "sles", "sles_sap":
			return "suse"
		case "amzn", "fedora", "arch", "alpine", "gentoo":
			return platformName(relative)
		}
	}
	return platformName(id)
}

func (s *factSources) platformVersion(id string, version factText) factText {
	switch {
	case id == "centos": // Its os-release has only the major version.
		version = cmp.Or(firstSubmatch(`release ([\d.]+)`, s.read("etc/redhat-release")), version)
	case id == "debian" && version == "": // Testing and unstable have no number.
		version = factText(s.read("etc/debian_version"))
	}
	return cmp.Or(version, s.kernel().Release)
}

func lsbOf(id string, vars map[string]factText) *lsbFact {
	lsb := &lsbFact{ID: vars["NAME"], Release: vars["VERSION_ID"], Description: vars["PRETTY_NAME"]}
	if !strings.EqualFold(string(lsb.ID), id) {
		lsb.ID = factText(strings.ToUpper(id[:1]) + id[1:])
	}
	var stated bool
	if lsb.Codename, stated = vars["VERSION_CODENAME"]; !stated {
		lsb.Codename = firstSubmatch(`\((.+)\)`, string(vars["VERSION"]))
	}
	return lsb
}

func firstSubmatch(pattern, text string) factText {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return factText(match[1])
	}
	return ""
}

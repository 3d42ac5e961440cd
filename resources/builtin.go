// Package resources holds the built-in resource types, one file each. They use
// only the public API in package resource.
package resources

import "github.com/converge/converge/engine/resource"

// Builtin returns every built-in type.
func Builtin() []*resource.Type {
	return []*resource.Type{
		aptPackageType(),
		aptRepositoryType(),
		aptUpdateType(),
		bashType(),
		cookbookFileType(),
		directoryType(),
		dnfPackageType(),
		dpkgPackageType(),
		executeType(),
		fileType(),
		linkType(),
		logType(),
		notifyGroupType(),
		packageType(),
		serviceType(),
		systemdUnitType(),
		templateType(),
		yumRepositoryType(),
	}
}

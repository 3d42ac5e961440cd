package xcat

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// imageCell returns a cell of the image that nodetype.provmethod names.
func (r *rendering) imageCell(table, column string) string {
	if image := r.value("nodetype", "provmethod"); image != "" && r.Inventory.Table(table) != nil {
		return r.Inventory.Table(table).Lookup("imagename="+image, column)
	}
	return ""
}

func (r *rendering) exportImage() {
	image := r.value("nodetype", "provmethod")
	exports, known := r.images.Load(image)
	if !known {
		own := &rendering{Template: r.Template, node: r.node}
		own.writeImage()
		exports, _ = r.images.LoadOrStore(image, own)
	}
	r.add(exports.(*rendering))
}

func (r *rendering) writeImage() {
	if r.imageCell("osimage", "imagename") == "" {
		return
	}
	exportIfSet := func(name string, values ...string) {
		if value := strings.Join(values, ","); value != "" {
			r.export(name, value)
		}
	}
	exportIfSet("OSPKGDIR", r.imageCell("linuximage", "pkgdir"))
	exportIfSet("OTHERPKGDIR", r.imageCell("linuximage", "otherpkgdir"))
	for _, item := range commaList(r.imageCell("osimage", "environvar")) {
		name, value, _ := strings.Cut(item, "=")
		r.exportAs(name, value, (*rendering).word)
	}
	var system packageList
	for _, list := range r.packageLists("pkglist") {
		system = packageList{append(system.packages, list.packages...), append(system.environment, list.environment...)}
	}
	exportIfSet("ENVLIST", strings.Join(system.environment, " "))
	exportIfSet("OSPKGS", system.packages...)
	others := r.packageLists("otherpkglist")
	for i, list := range others {
		exportIfSet("ENVLIST"+strconv.Itoa(i+1), strings.Join(list.environment, " "))
		exportIfSet("OTHERPKGS"+strconv.Itoa(i+1), list.packages...)
	}
	if others != nil {
		r.exportAs("OTHERPKGS_INDEX", strconv.Itoa(len(others)), (*rendering).word)
	}
	if r.imageCell("osimage", "synclists") == "" {
		r.exportAs("NOSYNCFILES", "1", (*rendering).word)
	}
}

// packageList is the packages that are installed together.
type packageList struct{ packages, environment []string }

// packageLists reads the files in a column of linuximage.
func (r *rendering) packageLists(column string) (lists []packageList) {
	var current packageList
	end := func() {
		if current.packages != nil {
			lists, current = append(lists, current), packageList{}
		}
	}
	for _, file := range commaList(r.imageCell("linuximage", column)) {
		r.eachPackageLine(file, 0, func(line string) {
			if setting, _, ok := cutToken(line, "#ENV:", "#"); ok {
				current.environment = append(current.environment, setting)
			} else if strings.HasPrefix(line, "#NEW_INSTALL_LIST#") {
				end()
			} else if name, _, _ := strings.Cut(line, "#"); name != "" {
				current.packages = append(current.packages, strings.TrimSpace(name))
			}
		})
	}
	end()
	return lists
}

// eachPackageLine follows #INCLUDE. A file that the folder lacks has no lines.
func (r *rendering) eachPackageLine(file string, depth int, visit func(line string)) {
	const deepest = 16
	text, err := r.read(file)
	if depth > deepest {
		err = errors.New("it includes itself")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errOutside) {
		r.err = cmp.Or(r.err, fmt.Errorf("the package list %s: %w", file, err))
	}
	for line := range strings.Lines(text) {
		switch included, _, ok := cutToken(strings.TrimSpace(line), "#INCLUDE:", "#"); {
		case r.err != nil:
			return
		case !ok:
			visit(strings.TrimSpace(line))
		case path.IsAbs(included):
			r.eachPackageLine(included, depth+1, visit)
		default:
			r.eachPackageLine(path.Join(path.Dir(file), included), depth+1, visit)
		}
	}
}

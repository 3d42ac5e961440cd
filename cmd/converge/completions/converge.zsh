#compdef converge
# Completion of converge for zsh. With no candidates, file names are offered.
_converge() {
	local -a candidates
	candidates=(${(f)"$(converge __complete -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	if (($#candidates)); then
		candidates=("${(@)candidates/$'\t'/:}")
		_describe converge candidates
	else
		compset -P '*='
		_files
	fi
}

# From a folder of fpath, this file is itself the function.
if [[ $funcstack[1] == _converge ]]; then
	_converge "$@"
else
	compdef _converge converge
fi

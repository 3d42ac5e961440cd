# Completion of converge for fish. With no candidates, file names are offered.
function __converge_complete
    set -l current (commandline -ct)
    set -g __converge_candidates (converge __complete -- (commandline -opc)[2..] "$current" 2>/dev/null)
    set -q __converge_candidates[1]
end
complete -c converge -f -n __converge_complete -a '$__converge_candidates'

# Managed by converge.
flush ruleset

table inet filter {
    chain input {
        type filter hook input priority filter; policy drop;
        ct state established,related accept
        iif lo accept
        meta l4proto { icmp, ipv6-icmp } accept
        %{ for rule in rules }

        # ${jsonencode(rule.name)}
        %{ if length(rule.from) == 0 }
        ${rule.protocol} dport ${rule.port} accept
        %{ else }
        ip saddr { ${join(", ", rule.from)} } ${rule.protocol} dport ${rule.port} accept
        %{ endif }
        %{ endfor }
    }
}

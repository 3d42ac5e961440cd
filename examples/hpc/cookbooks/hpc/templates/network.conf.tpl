address = ${table("hosts").ip}
master = ${table("noderes").xcatmaster}
%{ for network in table_rows("networks") }
network.${network.netname} = ${network.net}/${network.mask}
%{ endfor }

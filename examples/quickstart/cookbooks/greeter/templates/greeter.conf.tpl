url = ${node.greeter.url}
%{ for guest in guests }
greet = ${node.greeter.greeting}, ${guest}!
%{ endfor }

${node.demo.greeting}, ${shout(guest)}

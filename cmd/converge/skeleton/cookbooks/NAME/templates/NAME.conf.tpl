greeting = ${node.NAME.greeting} from ${node.name}

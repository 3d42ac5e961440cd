<h1 id="${slug(node.app.title)}">${node.app.title}</h1>

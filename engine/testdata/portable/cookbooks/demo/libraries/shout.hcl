function "shout" {
  params = [text]
  result = upper(text)
}

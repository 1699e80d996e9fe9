require "matrix"

def handler(event:, context:)
  { determinant: Matrix[*event["rows"]].determinant }
end

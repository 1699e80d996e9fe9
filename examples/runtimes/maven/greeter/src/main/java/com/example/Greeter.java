package com.example;

import java.util.Map;

public class Greeter {
  public Map<String, String> handle(Map<String, String> event) {
    return Map.of("message", Text.greet(event.get("name")));
  }
}

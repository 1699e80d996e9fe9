package com.example;

import java.util.Map;
import org.apache.commons.lang3.StringUtils;

public class Greeter {
  public Map<String, String> handle(Map<String, String> event) {
    return Map.of("message", "Hello, " + StringUtils.capitalize(event.get("name")));
  }
}

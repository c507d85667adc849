"""Can every version and implementation read what the others wrote?"""
